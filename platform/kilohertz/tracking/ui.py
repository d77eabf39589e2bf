"""MLflow's web interface, on loopback."""

import os
import socket
import sys
from typing import NoReturn

from kilohertz.config.site import Site
from kilohertz.errors import InputError
from kilohertz.tracking.store import ARTIFACTS, refresh

RUNS_PAGE = "#/experiments/1/runs?workflowType=machine_learning"  # its front page is about LLMs


def serve(site: Site, port: int) -> NoReturn:
    """Become the MLflow server, so that Ctrl-C reaches it."""
    if site.tracking_uri and site.tracking_uri.startswith("http"):
        raise InputError(f"runs go to a tracking server: open {site.shown_mlflow_uri} in a browser")
    refresh(site)
    if not site.tracking_uri and not site.database.exists():
        raise InputError(f"{site.output} holds no runs: train first, or give that run's --output")
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        raise InputError(f"port {port} is in use: choose another with --port") from None
    print(
        f"MLflow will be at http://127.0.0.1:{port}/{RUNS_PAGE} in a few seconds. Ctrl-C stops it.",
        flush=True,
    )
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", site.mlflow_uri]
    command += ["--host", "127.0.0.1", "--port", str(port), "--workers", "1", "--no-serve-artifacts"]
    command += ["--default-artifact-root", (site.output / ARTIFACTS).as_uri()]
    # Its job runners would take 20 s and 2 GB, and nothing here uses them.
    os.execve(sys.executable, command, os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"})
