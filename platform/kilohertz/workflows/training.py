"""train: dataset, ensemble, calibration, report and record."""

import logging
from dataclasses import asdict, dataclass
from typing import Any

from kilohertz.cluster.session import Session
from kilohertz.config.documents import to_yaml
from kilohertz.config.site import Site
from kilohertz.datasets.plan import Plan
from kilohertz.errors import RunError
from kilohertz.evaluation.report import REPORT, write_report
from kilohertz.inference.background import calibrate
from kilohertz.inference.bundle import RECORD, save_bundle
from kilohertz.inference.ensemble import Ensemble
from kilohertz.inference.model import Model
from kilohertz.storage.files import write_text
from kilohertz.storage.locks import exclusive
from kilohertz.storage.places import Place
from kilohertz.storage.records import fingerprint
from kilohertz.task import Recipe
from kilohertz.tracking.models import log_model, model_uri_of
from kilohertz.tracking.runs import Run, open_run
from kilohertz.training.backend import load_backend, require_framework
from kilohertz.training.fit import Fit
from kilohertz.version import __version__
from kilohertz.workflows import models
from kilohertz.workflows.fitting import complete
from kilohertz.workflows.generation import ensure_dataset, plan_for, task_label

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    model: Place
    model_uri: str
    report: Place
    dataset: Place
    tracking_uri: str
    run_id: str
    parameters: int  # of each member
    metrics: dict[str, float | None]
    verdict: list[str]
    comparison: list[dict[str, Any]]  # the model beside its baselines, as text


def train(recipe: Recipe, site: Site) -> Trained:
    require_framework(recipe)
    with Session(site, recipe) as session:
        return _train(plan_for(recipe, session), session)


def _train(plan: Plan, session: Session) -> Trained:
    recipe, site = plan.recipe, session.site
    settings = recipe.model_dump(mode="json", exclude={"search"})
    folder = site.output / "runs" / f"{task_label(recipe)}-{fingerprint([settings, plan.id])}"
    with exclusive(folder), open_run(site, task_label(recipe), folder.name, settings) as run:
        write_text(folder / "recipe.yaml", to_yaml(recipe.model_dump(mode="json")))
        dataset = ensure_dataset(plan, session)
        run.log_dataset(dataset)
        fits = [
            Fit(recipe, recipe.training, seed, dataset, folder / f"seed-{seed}")
            for seed in recipe.ensemble.seeds
        ]
        _fit_members(fits, session, run)
        if session.is_private:
            session.close()  # the rest runs in this process, and can use Ray's memory
            if site.cpus:
                load_backend(recipe).use_threads(site.cpus)
        if not (folder / "model" / RECORD).is_file():
            save_bundle(_assemble(fits, plan), folder / "model")
        model = models.load_model(folder / "model")
        log_model(run, folder / "model", models.__name__)
        summary = write_report(model, plan, folder / "report")
        run.log_metrics(summary["metrics"])
        run.log_files(folder / "report", "report")
    return Trained(
        model=folder / "model",
        model_uri=model_uri_of(run),
        report=folder / "report" / REPORT,
        dataset=dataset.folder,
        tracking_uri=site.shown_mlflow_uri,
        run_id=run.id,
        parameters=model.provenance["parameters"],
        **summary,
    )


def _fit_members(fits: list[Fit], session: Session, run: Run) -> None:
    children = {
        fit.seed: run.child(fit.folder.name, {"seed": fit.seed, "training": fit.training.model_dump()})
        for fit in fits
    }
    shown = {fit.seed: len(fit.history().epochs) for fit in fits}

    def follow(fit: Fit) -> None:
        children[fit.seed].follow(fit)
        epochs = fit.history().epochs
        if len(epochs) > shown[fit.seed]:
            shown[fit.seed], last = len(epochs), epochs[-1]
            log.info(
                "  seed %d, epoch %d of %d: validation loss %.4f, accuracy %.3f",
                *(fit.seed, len(epochs), fit.training.epochs, last.validation_loss, last.validation_accuracy),
            )

    log.info("Training %d members", len(fits))
    complete(fits, session, follow)


def _assemble(fits: list[Fit], plan: Plan) -> Model:
    usable = [fit for fit in fits if fit.history().usable]
    if not usable:
        raise RunError("every member diverged: lower training.learning_rate")
    if len(usable) < len(fits):
        log.warning("%d of %d members diverged, and are left out", len(fits) - len(usable), len(fits))
    ensemble = Ensemble(plan.recipe, [fit.best_weights() for fit in usable])
    log.info("Calibrating on noise")
    provenance = {
        "kilohertz": __version__,
        "dataset": plan.id,
        "detectors": plan.detectors,
        "parameters": usable[0].history().parameters,
        "members": [
            {"seed": fit.seed, "best_epoch": fit.history().best_epoch} | asdict(fit.history())
            for fit in usable
        ],
    }
    return Model(ensemble, calibrate(ensemble, plan), provenance)
