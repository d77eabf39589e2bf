"""evaluate: a model's report, on its own test rows or on other noise and waveforms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kilohertz.config.documents import override
from kilohertz.config.site import Site
from kilohertz.datasets.plan import CONTENT_SECTIONS, make_plan
from kilohertz.errors import InputError
from kilohertz.evaluation.report import REPORT, write_report
from kilohertz.inference.model import Model
from kilohertz.storage.files import require_writable
from kilohertz.storage.locks import exclusive
from kilohertz.storage.places import Place
from kilohertz.storage.records import fingerprint
from kilohertz.task import Recipe
from kilohertz.tasks.registry import parse_recipe
from kilohertz.tracking.runs import open_run
from kilohertz.workflows.generation import task_label

CHANGEABLE = (CONTENT_SECTIONS - {"task"}) | {"evaluation"}


@dataclass(frozen=True)
class Evaluated:
    report: Place
    tracking_uri: str
    run_id: str
    metrics: dict[str, float | None]
    verdict: list[str]
    comparison: list[dict[str, Any]]


def evaluate(
    model: Model,
    site: Site,
    noise: Sequence[str | Path] = (),
    waveforms: Sequence[str | Path] = (),
    rows_of: Recipe | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Evaluated:
    require_writable(site.output)
    recipe = _recipe_of_rows(model, noise, waveforms, rows_of, overrides or {})
    plan = make_plan(recipe, whole_noise=bool(noise), whole_catalogues=bool(waveforms))
    if recipe.dataset.detectors == "together" and plan.detectors != model.provenance["detectors"]:
        raise InputError(f"this model needs noise from {', '.join(model.provenance['detectors'])}")
    settings = recipe.model_dump(mode="json", include=CHANGEABLE)
    identity = fingerprint([settings, plan.id, model.provenance, bool(noise), bool(waveforms)])
    folder = site.output / "evaluations" / f"{task_label(recipe)}-evaluation-{identity}"
    with exclusive(folder), open_run(site, task_label(recipe), folder.name, settings) as run:
        summary = write_report(model, plan, folder / "report")
        run.log_metrics(summary["metrics"])
        run.log_files(folder / "report", "report")
    return Evaluated(folder / "report" / REPORT, site.shown_mlflow_uri, run.id, **summary)


def _recipe_of_rows(
    model: Model,
    noise: Sequence[str | Path],
    waveforms: Sequence[str | Path],
    rows_of: Recipe | None,
    overrides: Mapping[str, Any],
) -> Recipe:
    """The model's own conditioning and network, with the rows that were asked for."""
    for path in overrides:
        if path.split(".")[0] not in CHANGEABLE:
            raise InputError(
                f"--set {path}: a trained model fixes this; only {', '.join(sorted(CHANGEABLE))} can change"
            )
    document = model.recipe.model_dump(mode="json")
    if rows_of:
        if rows_of.task != model.recipe.task:
            raise InputError(f"the model is for {model.recipe.task}, and the recipe for {rows_of.task}")
        document |= rows_of.model_dump(mode="json", include=CHANGEABLE)
        # Rows without a signal would break a model that has no such outcome, and the reverse.
        if rows_of.model.knows_no_signal != model.recipe.model.knows_no_signal:
            document["dataset"]["injected_share"] = model.recipe.dataset.injected_share
    if noise:
        document["noise"] = {"source": "real", "files": [str(path) for path in noise]}
    if waveforms:
        document["dataset"] |= {"catalogues": [str(path) for path in waveforms], "waveforms": None}
    return parse_recipe(override(document, overrides), "evaluate")
