"""Time kilohertz beside its peers. A run of every part writes the table in docs/benchmarks.md."""

import argparse
import os
import tempfile
from pathlib import Path

from threadpoolctl import threadpool_limits

import commands
import fitting
import rows
import scalograms
import searching
from kilohertz.cluster.session import WORKERS
from kilohertz.training.torch_backend import use_threads
from timing import HERE

PAGE = HERE.parent / "docs/benchmarks.md"
START, END = "<!-- make bench -->\n", "<!-- end -->\n"
ONE_CORE = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers_python", type=lambda path: Path(path).absolute())
    parser.add_argument("--only", nargs="+", metavar="PART")
    parser.add_argument("--folder", type=Path, help="A new folder in which to keep what the commands write.")
    options = parser.parse_args()
    use_threads(1)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        folder = options.folder or Path(scratch)
        folder.mkdir(exist_ok=not options.folder)
        parts = {
            "commands": commands.measure(folder),
            "training": commands.measure_training(folder),
            "rows": rows.measure(options.peers_python),
            "scalograms": scalograms.measure(options.peers_python),
            "searching": searching.measure(),
            "fitting": fitting.measure(),
        }
        table = ["| Work | kilohertz | Beside | Target | Met | Agreement |\n", "|---|---|---|---|---|---|\n"]
        for name in options.only or parts:
            if name not in ("commands", "training"):  # peers get one core, and a Ray worker's allocator
                os.environ.update(ONE_CORE | WORKERS)
            for line in parts[name]:
                cells = (line.work, line.ours, line.beside, line.target, "yes" if line.met else "**no**")
                table.append(f"| {' | '.join(cells)} | {line.agreement} |\n")
                print(table[-1], end="", flush=True)
    if not options.only:
        page = PAGE.read_text()
        PAGE.write_text(page[: page.index(START)] + START + "".join(table) + page[page.index(END) :])


if __name__ == "__main__":
    main()
