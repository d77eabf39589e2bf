"""Whole commands from a cold start, with Ray's start where they use it."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from kilohertz.storage.records import read_json
from searching import GPS, design_noise
from timing import Line, median_seconds, require

KILOHERTZ = Path(sys.executable).with_name("kilohertz")


class Cost(NamedTuple):
    seconds: float
    largest_gb: float  # of any one process


def run(*arguments):
    started, largest = time.perf_counter(), 0
    process = psutil.Popen([KILOHERTZ, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            largest = max(largest, *(each.memory_info().rss for each in [process, *process.children(True)]))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.5)
    require(process.wait() == 0, f"{arguments} failed")
    return Cost(time.perf_counter() - started, largest / 1e9)


def timed(work, seconds, target_s):
    return Line(work, f"{seconds:.3g} s", "", f"{target_s} s", seconds <= target_s)


def tenfold(work, small, large):
    memory = f"{small.largest_gb:.2f} to {large.largest_gb:.2f} GB"
    ours = f"{small.seconds:.3g} to {large.seconds:.3g} s; {memory}"
    met = large.seconds <= 11 * small.seconds and large.largest_gb < 1.25 * small.largest_gb
    return Line(work, ours, "", "11 times, in flat memory", met)


def measure(folder):
    def generate(name, recipe, cpus, *options):
        return run("generate", recipe, "--output", folder / name, "--cpus", cpus, *options)

    two, one = (generate(f"{cpus}-cores", "postmerger/full", cpus) for cpus in (2, 1))
    first, second = (read_json(path)["shards"] for path in folder.glob("*-cores/datasets/*/_manifest.json"))
    require(first == second, "one and two workers wrote different shards")
    yield timed("`generate postmerger/full`, two cores", two.seconds, 60)
    gain = one.seconds / two.seconds
    beside = f"One core: {one.seconds:.3g} s, so {gain:.2f} times"
    yield Line("The same", f"{two.seconds:.3g} s", beside, "1.8 times", gain >= 1.8, "Equal checksums")
    tenth = generate("tenth", "postmerger/full", 2, "--set", "dataset.train_rows=41300")
    yield tenfold("From 59,000 rows to 590,000", tenth, two)
    yield timed("`generate supernova/paper`, two cores", generate("paper", "supernova/paper", 2).seconds, 45)

    scans = {}
    for seconds in (32, 200, 2000):
        design_noise(seconds)[0].save(str(folder / f"H1-{seconds}.hdf"))
    for seconds in (200, 2000):
        out = folder / f"events-{seconds}.hdf5"
        scans[seconds] = run("scan", "postmerger", folder / f"H1-{seconds}.hdf", "--out", out, "--cpus", 1)
    yield tenfold("From 200 s of strain scanned to 2,000 s", scans[200], scans[2000])
    predict = ["predict", "postmerger", folder / "H1-32.hdf", "--gps", GPS + 16]
    yield timed("`predict` on a 32 s file", median_seconds(lambda: run(*predict), 3), 4)
    yield timed("`--help`", median_seconds(lambda: run("--help"), 5), 0.4)


def measure_training(folder):
    cost = run("train", "postmerger/full", "--output", folder / "trained", "--cpus", 2)
    ours = f"{cost.seconds / 60:.1f} min; {cost.largest_gb:.1f} GB"
    yield Line("`train postmerger/full`, two cores", ours, "", "20 min", cost.seconds <= 1200)
