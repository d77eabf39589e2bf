"""The MLflow view of a run's files."""

import os

DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOGGING_LEVEL": "CRITICAL",  # it logs each error that it also raises
    # The recorder retries by itself, and first looks for what did arrive.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}

# MLflow reads these while it is imported, and every module that imports it is in this package.
for _name, _value in DEFAULTS.items():
    os.environ.setdefault(_name, _value)
