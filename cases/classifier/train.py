"""Writes tumours.csv, tumours.json and its export tumours.onnx. It needs XGBoost and onnxmltools; the audit does not.

The data is scikit-learn's breast cancer table, from Street, Wolberg and Mangasarian, Nuclear Feature Extraction for
Breast Tumor Diagnosis (1993).
"""

from pathlib import Path

from onnxmltools import convert_xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

if __name__ == "__main__":
    here = Path(__file__).parent
    X, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    X = X.iloc[:, :10].rename(columns=lambda name: name.removeprefix("mean ").replace(" ", "_"))
    train, test, malignant, _ = train_test_split(X, 1 - benign, test_size=40, random_state=0)
    model = XGBClassifier(n_estimators=30, max_depth=3, n_jobs=1).fit(train, malignant)
    model.save_model(here / "tumours.json")
    test.sort_index().to_csv(here / "tumours.csv", index_label="sample")
    model.get_booster().feature_names = None  # the converter takes only numbered columns
    export = convert_xgboost(model, initial_types=[("input", FloatTensorType([None, X.shape[1]]))])
    (here / "tumours.onnx").write_bytes(export.SerializeToString())
