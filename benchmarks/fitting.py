"""Training the papers' networks, beside a plain eager loop."""

import sys

from timing import Line, require, run_script


def measure():
    for label, recipe in {"the paper's CNN": "postmerger/paper", "ResNet50": "supernova/paper"}.items():
        got = {
            name: float(each)
            for name, each in run_script(sys.executable, "eager_loops", recipe=recipe).items()
        }
        gap = abs(got["ours_loss"] / got["plain_loss"] - 1)
        require(gap < 0.02, got)
        ours, plain = (got["batch"] / got[f"{loop}_s"] for loop in ("ours", "plain"))
        waiting = got["reading_s"] / (got["reading_s"] + got["ours_s"])
        yield Line(
            f"Training {label}",
            f"{ours:.1f} rows/s, with {waiting:.2%} spent reading",
            f"Eager loop: {plain:.1f} rows/s, so {ours / plain:.1f} times",
            "No slower; under 5%",
            ours >= plain and waiting < 0.05,
            f"First losses differ by {gap:.2%}",
        )
