"""S3 and MLflow servers that a test starts for itself."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import boto3

from support import kill_group, wait_until

BUCKET = "results"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


@contextmanager
def serving(arguments, host, port, **environment):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = [sys.executable, "-m", *map(str, arguments), "--host", host, "--port", str(port)]
    server = subprocess.Popen(command, env=os.environ | environment, start_new_session=True, **quiet)
    try:
        wait_until(lambda: is_listening(host, port), server)
        yield f"http://{host}:{port}"
    finally:
        kill_group(server)


@contextmanager
def moto_server(host="127.0.0.1"):
    """It holds one empty bucket. Yields the environment that points every AWS client at it."""
    with serving(["moto.server"], host, free_port()) as url:
        environment = {
            "AWS_ENDPOINT_URL": url,
            "AWS_ENDPOINT_URL_S3": url,
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        aws_client("s3", environment).create_bucket(Bucket=BUCKET)
        yield environment


def aws_client(service, environment):
    keys = {name.lower(): environment[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")}
    return boto3.client(service, "us-east-1", endpoint_url=environment["AWS_ENDPOINT_URL"], **keys)


def mlflow_server(folder, port):
    options = ["--backend-store-uri", f"sqlite:///{folder}/server.db", "--artifacts-destination", folder]
    return serving(
        ["mlflow", "server", "--workers", 1, *options],
        "127.0.0.1",
        port,
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
        MLFLOW_DISABLE_TELEMETRY="true",
        MLFLOW_MODEL_CATALOG_URI="",
    )
