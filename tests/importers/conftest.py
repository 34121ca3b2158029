"""Lets the exporters that make our ONNX files run beside the newest scikit-learn."""

from sklearn import linear_model

# skl2onnx 1.20 imports these as it starts, and scikit-learn 1.10 has dropped them. No test converts one.
for name in ("PassiveAggressiveClassifier", "PassiveAggressiveRegressor"):
    if not hasattr(linear_model, name):
        setattr(linear_model, name, type(name, (), {}))
