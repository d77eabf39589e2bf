"""Builders that several tests share."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import h5py
import numpy as np

from kilohertz import load_recipe
from kilohertz.arrays import concatenate
from kilohertz.datasets.manifest import write_manifest
from kilohertz.datasets.plan import make_plan
from kilohertz.datasets.rows import Rows, make_rows
from kilohertz.datasets.shards import plan_shards, write_shard
from kilohertz.detector.curves import load_curve
from kilohertz.dsp.conditioning import Windows

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
GPS = 1256783872
QUALITY_BITS = ("DATA", "CBC_CAT1", "CBC_CAT2", "BURST_CAT1")
INJECTION_BITS = ("NO_CBC_HW_INJ", "NO_CW_HW_INJ")

GAUSSIAN = {
    "noise.curves": ["O4"],
    "noise.random_lines": 0,
    "noise.drift": 0,
    "noise.wandering_share": 0,
    "glitches.share_with_signal": 0,
    "glitches.share_without_signal": 0,
}
TINY = {
    "dataset.train_rows": 600,
    "training.epochs": 1,
    "ensemble.seeds": [0],
    "ensemble.background_windows": 200,
    "evaluation.study_rows": 16,
    "noise.curves": ["synthetic"],
}


@cache
def design_psd(name="O4", rate=16384):
    return load_curve(name, (100, 1800)).psd(rate)


def coloured_noise(seed, seconds=32, rate=16384, curve="O4"):
    psd = design_psd(curve, rate)
    spectrum = np.fft.rfft(np.random.default_rng(seed).standard_normal(seconds * rate))
    frequencies = np.fft.rfftfreq(seconds * rate, 1 / rate)
    asd = np.sqrt(np.interp(frequencies, psd.frequencies_hz, psd.values) * rate / 2)
    return np.fft.irfft(spectrum * asd * (frequencies >= 10))


def ringdown(frequency_hz, damping_s, snr, rate=16384, curve="O4"):
    """A damped sinusoid, scaled by the closed form of its SNR in locally white noise."""
    time_s = np.arange(rate // 2) / rate
    psd = design_psd(curve, rate)
    amplitude = snr * np.sqrt(2 * np.interp(frequency_hz, psd.frequencies_hz, psd.values) / damping_s)
    return amplitude * np.exp(-time_s / damping_s) * np.sin(2 * np.pi * frequency_hz * time_s)


def with_signal(strain, waveform, offset_s, rate=16384):
    added = strain.copy()
    added[round(offset_s * rate) :][: len(waveform)] += waveform
    return added


def write_gwosc(folder, strain, start=GPS, detector="H1", rate=16384, failed=None, quality_bits=QUALITY_BITS):
    """A file in GWOSC's layout. `failed` maps a bit's name to the seconds that fail it."""
    path = Path(folder) / f"{detector}-{start}-{len(strain) // rate}.hdf5"
    masks = {("simple", "DQ"): quality_bits, ("injections", "Inj"): INJECTION_BITS}
    with h5py.File(path, "w") as file:
        file["meta/Detector"] = detector
        file["strain/Strain"] = strain
        file["strain/Strain"].attrs.update(Xstart=start, Xspacing=1 / rate)
        for (group, prefix), names in masks.items():
            mask = np.full(len(strain) // rate, 2 ** len(names) - 1)
            for bit, name in enumerate(names):
                mask[list((failed or {}).get(name, []))] -= 2**bit
            file[f"quality/{group}/{prefix}mask"] = mask
            file[f"quality/{group}/{prefix}Shortnames"] = np.array(names, "S")
    return path


def plan_of(name, *overrides):
    return make_plan(load_recipe(name, {key: value for each in overrides for key, value in each.items()}))


def first_rows(plan, count, split="train"):
    blocks = list(make_rows(plan, split, count))
    return Rows(Windows.join([each.windows for each in blocks]), concatenate([each.truth for each in blocks]))


def store(plan, folder, shard_rows=500):
    """The dataset, written without Ray."""
    shards = plan_shards(plan, shard_rows)
    return write_manifest(plan, [write_shard(plan, shard, folder) for shard in shards], folder)


def set_options(overrides):
    return [word for key, value in overrides.items() for word in ("--set", f"{key}={json.dumps(value)}")]


def run_command(*arguments, cwd=None, timeout=600):
    command = [BIN / "kilohertz", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=timeout)


def run_json(*arguments, cwd=None):
    finished = run_command(*arguments, "--json", cwd=cwd)
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout)


def start_command(*arguments, cwd=None):
    """In a process group of its own, so that `kill_group` ends it and nothing else."""
    command = [BIN / "kilohertz", *map(str, arguments)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    # A shell's background job ignores Ctrl-C, and would pass that on.
    hear_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(command, cwd=cwd, start_new_session=True, preexec_fn=hear_interrupts, **quiet)


def wait_until(condition, process, timeout_s=180):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert process.poll() is None, "the command ended first"
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def kill_group(process):
    """kill -9 on a command and all that it started. Ray's workers leave its process group."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def kill_when(condition, *arguments, cwd=None):
    process = start_command(*arguments, cwd=cwd)
    try:
        wait_until(condition, process)
    finally:
        kill_group(process)


def mlflow_client(uri):
    import kilohertz.tracking  # noqa: F401  (keeps MLflow offline)

    # isort: split
    from mlflow import MlflowClient

    return MlflowClient(uri)


def all_runs(uri, experiment):
    client = mlflow_client(uri)
    return client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
