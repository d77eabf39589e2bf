"""The MLflow view of a run's files."""

import os

OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
}

# MLflow reads these while it is imported, and every module that imports it is in this package.
for _name, _value in OFFLINE.items():
    os.environ.setdefault(_name, _value)
