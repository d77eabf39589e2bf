"""Results as text for a terminal."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kilohertz.storage.places import Place

if TYPE_CHECKING:
    from kilohertz.datasets.verification import Verified
    from kilohertz.detector.open_data import Fetched
    from kilohertz.inference.prediction import Prediction
    from kilohertz.tasks.postmerger.radius import Radius
    from kilohertz.tasks.supernova.surface_gravity import SurfaceGravity
    from kilohertz.workflows.doctor import Checkup
    from kilohertz.workflows.evaluation import Evaluated
    from kilohertz.workflows.exporting import Exported
    from kilohertz.workflows.generation import Generated
    from kilohertz.workflows.inspection import Inspected
    from kilohertz.workflows.scanning import Scan
    from kilohertz.workflows.sensitivity import Limit, Reach
    from kilohertz.workflows.training import Trained
    from kilohertz.workflows.tuning import Tuned

PIPED_WIDTH = 160
RIDGE_ROWS = 12
JSON_ONLY = ("recipe", "training", "usable_gps")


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


def _filled_table(rows: list[dict[str, Any]]) -> None:
    """Without the columns that are empty throughout."""
    filled = [heading for heading in rows[0] if any(row[heading] for row in rows)]
    _table([{heading: row[heading] for heading in filled} for row in rows])


def _path(place: Place) -> str:
    is_nearby = isinstance(place, Path) and place.is_relative_to(Path.cwd())
    return shlex.quote(os.path.relpath(place) if is_nearby else str(place))


def _output_option(output: Place) -> str:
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
    print(f"  kilohertz ui{_output_option(result.dataset.parent.parent)}   # the runs in MLflow")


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
    print(
        f"  kilohertz train {_path(result.recipe)}{_output_option(result.recipe.parent.parent.parent.parent)}"
    )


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
        flags = [f"{name}:{bit}" for name, bits in each.quality_flags.items() for bit in bits]
        row["Warnings"] = " ".join(["drifted"] * each.drifted + flags)
        rows.append(row)
    _filled_table(rows)
    if not all(each.detected for each in results):
        print("Estimates assume a signal, so they mean little where none is detected.")


def scanned(result: "Scan") -> None:
    for search in result.searches:
        print(
            f"{'+'.join(search['detectors'])}: {search['livetime_s']:,.1f} s of livetime, and "
            f"{search['background_s']:,.0f} s of background. "
            f"No rate under {1 / search['background_s']:.2g} Hz can be measured."
        )
    if result.loudest:
        formats = {"time": ".4f", "far_hz": ".2g", "detectors": ""}
        _table(
            [
                {
                    name: format(value, formats.get(name, ".1f"))
                    for name, value in row.items()
                    if name != "var"
                }
                for row in result.loudest
            ]
        )
    print(f"{result.events:,} events in {', '.join(map(_path, result.files))}")


def fetched(result: "Fetched") -> None:
    print(*map(_path, result.files), sep="\n")
    event = f" The event is at GPS {result.event_gps}." if result.event_gps else ""
    print(f"{result.downloaded} of these {len(result.files)} files were downloaded now.{event}")


def radius(result: "Radius | SurfaceGravity") -> None:
    from kilohertz.tasks.supernova.surface_gravity import SurfaceGravity

    if isinstance(result, SurfaceGravity):
        points = list(zip(*vars(result).values(), strict=True))
        _table(
            [
                {
                    "After bounce (s)": f"{time_s:.3f}",
                    "Ridge (Hz)": f"{frequency_hz:.0f}",
                    "M/R² (Msun/km²)": f"{value:.2e}",
                    "90% interval": f"{low:.2e} to {high:.2e}",
                }
                for time_s, frequency_hz, value, low, high in points[:: -(-len(points) // RIDGE_ROWS)]
            ]
        )
        return
    print(
        f"R1.6 = {result.radius_km:.2f} km (90%: {result.radius_low_km:.2f}-{result.radius_high_km:.2f}), "
        f"from {result.events} event{'s' * (result.events > 1)}"
    )
    if odds := result.eos_probabilities.items():
        _table([{"Equation of state": name, "Probability": f"{chance:.2g}"} for name, chance in odds])


def reach(result: "Reach") -> None:
    print(f"One detector, {result.signals}, p < {result.threshold:g}. Brackets hold 90% intervals.")
    _filled_table(
        [
            {
                "Curve": each.curve,
                f"Half are found at ({result.distance_unit})": each.distance_50,
                "Or at SNR": each.snr_50,
                "Detections a year": each.detections_per_year or "",
                "Paper's horizon (Mpc)": each.paper_horizon_mpc or "",
            }
            for each in result.curves
        ]
    )


def limit(result: "Limit") -> None:
    detectors = " ".join(result.detectors)
    print(f"Nothing is detected in {detectors} at GPS {result.gps:.4f} (p = {result.p_value:.2g}).")
    print(f"Excluded, for {result.signals}, with 90% intervals:")
    levels = {"50%": (result.hrss_50, result.distance_50), "90%": (result.hrss_90, result.distance_90)}
    _table(
        [
            {
                "Would be detected": level,
                "h_rss above (1/√Hz)": hrss,
                f"Within ({result.distance_unit})": distance,
            }
            for level, (hrss, distance) in levels.items()
        ]
    )


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_text(own)}" for name, own in value.items()) or "none"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_text, value))}]"
    return f"{value:.{14 if abs(value) >= 1e5 else 5}g}" if isinstance(value, float) else str(value)


def inspected(result: "Inspected") -> None:
    items = [
        {name: _text(own) for name, own in each.items() if name not in JSON_ONLY} for each in result.items
    ]
    if result.kind == "waveforms":
        _table(items)
    else:
        for item in items:
            _table([{result.kind.title(): name, "": text} for name, text in item.items()])
    if result.plot:
        print(f"Picture: {_path(result.plot)}")


def exported(result: "Exported") -> None:
    print(f"{_path(result.file)} ({result.size_bytes / 1e6:,.1f} MB)")


def verified(result: "Verified") -> None:
    counts = ", ".join(f"{rows:,} {split}" for split, rows in result.rows.items())
    print(*result.problems or [f"The dataset is whole, and its splits are apart: {counts} rows."], sep="\n")


def checkup(result: "Checkup") -> None:
    found = {name: version or "not installed" for name, version in result.versions.items()}
    found |= {"Cores": str(result.cores), "GPUs": ", ".join(result.gpus) or "none"}
    found |= {"Output": f"{result.output} ({result.free_gb:g} GB free)", "Tracking": result.tracking_uri}
    _table([{"Item": name, "Found": text} for name, text in (found | {"Ray": result.ray_address}).items()])
    print(*result.problems or ["No problem was found."], sep="\n")
