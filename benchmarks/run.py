"""Time kilohertz beside its peers. A run of every part writes the table in docs/benchmarks.md."""

import argparse
import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import commands
import fitting
import rows
import scalograms
import searching
from kilohertz.allocator import KEEP_FREED_MEMORY
from kilohertz.cluster.local import environment
from timing import HERE

PAGE = HERE.parent / "docs/benchmarks.md"
START, END = "<!-- make bench -->\n", "<!-- end -->\n"
ONE_CORE = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
AS_A_WORKER = ONE_CORE | KEEP_FREED_MEMORY  # the peers get the same


def lines_of(measure, *arguments):
    return list(measure(*arguments))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers_python", type=lambda path: Path(path).absolute())
    parser.add_argument("--only", nargs="+", metavar="PART")
    parser.add_argument("--folder", type=Path, help="A new folder in which to keep what the commands write.")
    options = parser.parse_args()
    table = ["| Work | kilohertz | Beside | Target | Met | Agreement |\n", "|---|---|---|---|---|---|\n"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch)
        folder.mkdir(exist_ok=not options.folder)
        parts = {
            "rows": (AS_A_WORKER, rows.measure, options.peers_python),
            "scalograms": (AS_A_WORKER, scalograms.measure, options.peers_python),
            "searching": (ONE_CORE, searching.measure),
            "fitting": (AS_A_WORKER, fitting.measure),
            "commands": ({}, commands.measure, folder),
            "training": ({}, commands.measure_training, folder),
        }
        for name in options.only or parts:
            variables, *work = parts[name]
            with (
                environment(variables),
                ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh,
            ):
                lines = fresh.submit(lines_of, *work).result()
            for line in lines:
                cells = (line.work, line.ours, line.beside, line.target, "yes" if line.met else "**no**")
                table.append(f"| {' | '.join(cells)} | {line.agreement} |\n")
                print(table[-1], end="", flush=True)
    if not options.only:
        page = PAGE.read_text()
        PAGE.write_text(page[: page.index(START)] + START + "".join(table) + page[page.index(END) :])


if __name__ == "__main__":
    main()
