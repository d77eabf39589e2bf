"""One self-contained HTML page, with its numbers as JSON and its plots as files."""

import base64
import io
import logging
import pkgutil
import re
from dataclasses import asdict
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from kilohertz.config.documents import to_yaml
from kilohertz.datasets.plan import Plan
from kilohertz.errors import InputError
from kilohertz.evaluation import breakdown, detection, diagnostics, loudness
from kilohertz.evaluation.assessment import Assessment
from kilohertz.evaluation.document import Row, Section, cell_text
from kilohertz.evaluation.scored import MODEL, Results
from kilohertz.evaluation.verdict import comparison, headline_scores, verdict
from kilohertz.inference.model import Model
from kilohertz.metrics.intervals import Measured
from kilohertz.storage.files import write_bytes, write_text
from kilohertz.storage.places import Place
from kilohertz.storage.records import read_versioned, write_json
from kilohertz.version import __version__

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
REPORT, NUMBERS = "report.html", "report.json"


def write_report(model: Model, plan: Plan, folder: Place) -> dict[str, Any]:
    """Write the report unless it is there, and return its `metrics`, `verdict` and `comparison`."""
    if not all((folder / name).is_file() for name in (REPORT, NUMBERS)):
        log.info("Evaluating beside the baselines")
        _write(pkgutil.resolve_name(plan.recipe.assessment)(model, plan), folder)
    summary: dict[str, Any] = read_versioned(folder / NUMBERS, FORMAT_VERSION)["summary"]
    return summary


def _sections(assessment: Assessment, results: Results) -> list[Section]:
    return [
        loudness.against_snr(assessment, results),
        detection.ranking(results),
        detection.false_alarms(assessment, results),
        loudness.interval_coverage(results),
        *assessment.sections(results),
        loudness.against_distance(assessment, results),
        breakdown.by_detector(assessment, results),
        breakdown.by_waveform(assessment, results),
        breakdown.by_glitch(results),
        diagnostics.mistakes(assessment, results),
        diagnostics.learning_curves(assessment.model),
        diagnostics.latency(assessment),
    ]


def _write(assessment: Assessment, folder: Place) -> None:
    results, recipe = assessment.results(), assessment.recipe
    if not len(results.signals):
        raise InputError("the test rows hold no signal: raise dataset.train_rows or dataset.injected_share")
    scores = headline_scores(assessment, results)
    compared, sections = comparison(assessment, results, scores), _sections(assessment, results)
    summary = {
        "metrics": {name: own[MODEL].value for name, own in scores.items() if own and own[MODEL].count},
        "verdict": verdict(assessment, results, scores),
        "comparison": [{heading: _brief(value) for heading, value in row.items()} for row in compared],
    }
    pages = Environment(
        loader=PackageLoader("kilohertz.evaluation", "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["cell"] = cell_text
    pages.tests["measured"] = lambda value: isinstance(value, Measured) and value.count > 0
    page = pages.get_template("report.html.jinja").render(
        task=recipe.task,
        version=__version__,
        verdict=summary["verdict"],
        comparison=compared,
        sections=sections,
        images={
            name: _save_plot(figure, name, folder)
            for section in sections
            for name, figure in section.figures.items()
        },
        recipe=to_yaml(recipe.model_dump(mode="json", exclude={"search"})),
    )
    write_text(folder / REPORT, page)
    tables = {"comparison": compared} | {
        table.key: table.rows for section in sections for table in section.tables
    }
    numbers = {key: [_plain(row) for row in rows] for key, rows in tables.items()}
    write_json(folder / NUMBERS, {"format_version": FORMAT_VERSION, "summary": summary, "tables": numbers})


def _brief(value: Any) -> str:
    return value.format(value.value) if isinstance(value, Measured) and value.count else cell_text(value)


def _plain(row: Row) -> Row:
    return {
        heading: asdict(value) if isinstance(value, Measured) else value for heading, value in row.items()
    }


def _save_plot(figure: Figure, name: str, folder: Place) -> str:
    """Write it as a PNG, and return the same in base64."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110, metadata={"Software": None})
    write_bytes(folder / "plots" / f"{re.sub('[^a-z0-9]+', '-', name.lower())}.png", image.getvalue())
    return base64.b64encode(image.getvalue()).decode()
