"""Results as text for a terminal."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kilohertz.inference.prediction import Prediction
    from kilohertz.workflows.evaluation import Evaluated
    from kilohertz.workflows.generation import Generated
    from kilohertz.workflows.training import Trained
    from kilohertz.workflows.tuning import Tuned

PIPED_WIDTH = 160


def _table(rows: list[dict[str, Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    table = Table(*(Column(name, overflow="fold") for name in rows[0]), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(str, row.values()))
    console.print(table)


def _path(path: Path) -> str:
    return shlex.quote(os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path))


def _output_option(output: Path) -> str:
    return "" if output == Path("kilohertz-output").resolve() else f" --output {_path(output)}"


def generated(result: "Generated") -> None:
    splits = ", ".join(f"{rows:,} {split}" for split, rows in result.splits.items())
    print(f"{result.rows:,} rows ({splits}), {result.size_bytes / 1e6:,.0f} MB")
    if result.estimated_core_seconds is None:
        print(f"Dataset: {_path(result.dataset)}")
    else:
        print(f"It would take about {result.estimated_core_seconds:,.0f} s of one core. Nothing was written.")


def evaluated(result: "Evaluated | Trained") -> None:
    print("", *result.verdict, sep="\n")
    _table(result.comparison)
    print(f"Report: {_path(result.report)}")


def trained(result: "Trained") -> None:
    evaluated(result)
    print(f"Model:  {_path(result.model)} ({result.parameters:,} parameters a member)")
    print(f"        or {result.model_uri}\n\nNext:")
    print(f"  kilohertz predict {_path(result.model)} STRAIN.hdf5 --gps TIME   # a file from gwosc.org")
    print(f"  kilohertz ui{_output_option(result.dataset.parents[1])}   # the runs in MLflow")


def tuned(result: "Tuned") -> None:
    _table(
        [
            {
                "Stage": stage.stage,
                "Best": ", ".join(f"{name}={value}" for name, value in stage.best.items()),
                f"Mean validation {stage.monitor} ± std": f"{stage.mean:.4f} ± {stage.std:.4f}",
                "Fits": stage.fits,
                "Mean fit time (s)": f"{stage.mean_fit_s:.1f}",
            }
            for stage in result.stages
        ]
    )
    if "momentum" in result.best:
        meaning = result.momentum_means
        print(
            f"momentum sets the winning optimizer's {meaning}."
            if meaning
            else "The winning optimizer has no momentum."
        )
    print(f"{result.fits} fits, {result.steps:,} steps\n\nNext:")
    print(f"  kilohertz train {_path(result.recipe)}{_output_option(result.recipe.parents[3])}")


def predictions(results: list["Prediction"]) -> None:
    rows = []
    for each in results:
        quantity, (low, high) = each.quantity, each.interval
        row = {
            "GPS": f"{each.gps:.4f}",
            "Detectors": " ".join(each.detectors),
            "Detected": "yes" if each.detected else "no",
            "p-value": f"{each.p_value:.2g}",
            "Log odds": f"{each.log_odds:.1f}",
            f"{quantity.name} ({quantity.unit_label})": f"{each.estimate:.1f}",
            "90% interval": f"{low:.1f}-{high:.1f}",
        }
        if "slope_class" in each.details:
            row["Class"] = each.details["slope_class"] or "-"
        separate = each.details.get("detector_log_odds", {}).items()
        row["Log odds of each"] = " ".join(f"{name} {log_odds:.1f}" for name, log_odds in separate)
        row["Null p-value"] = f"{each.null_p_value:.2g}" if "null_p_value" in each.details else ""
        row["Warnings"] = " ".join(["drifted"] * each.drifted + each.quality_flags)
        rows.append(row)
    filled = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    _table([{heading: row[heading] for heading in filled} for row in rows])
    if not all(each.detected for each in results):
        print("Estimates assume a signal, so they mean little where none is detected.")
