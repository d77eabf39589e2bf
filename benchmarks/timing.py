"""What every benchmark shares. The peers' environment imports this too, so it needs only NumPy."""

import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Line:
    work: str
    ours: str
    beside: str
    target: str
    met: bool
    agreement: str = ""


def median_seconds(work, repeats):
    """After one call that pays for imports and plans."""
    work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def require(agrees, what):
    if not agrees:
        raise SystemExit(f"The outputs disagree, so their times mean nothing: {what}")


def run_script(python, script, **inputs):
    """A script that reads one .npz file and writes another."""
    with tempfile.TemporaryDirectory() as scratch:
        given, answer = Path(scratch, "in.npz"), Path(scratch, "out.npz")
        np.savez(given, **inputs)
        subprocess.run([python, "-m", script, given, answer], cwd=HERE, check=True)
        with np.load(answer) as arrays:
            return dict(arrays)
