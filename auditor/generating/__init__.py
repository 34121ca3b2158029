"""Files of the package that are made from its sources. `python -m auditor.generating` writes them afresh."""
