"""tune: search the training settings over folds, and write the winning recipe."""

import csv
import logging
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from kilohertz.arrays import concatenate
from kilohertz.cluster.session import Session
from kilohertz.config.documents import to_yaml
from kilohertz.config.fitting import MOMENTUM_MEANS
from kilohertz.config.site import Site
from kilohertz.datasets.manifest import StoredDataset
from kilohertz.datasets.plan import Plan
from kilohertz.datasets.reader import Fold
from kilohertz.datasets.shards import read_columns
from kilohertz.errors import InputError
from kilohertz.storage.files import atomic, write_text
from kilohertz.storage.locks import exclusive
from kilohertz.storage.places import Place
from kilohertz.storage.records import fingerprint, read_json, write_json
from kilohertz.task import Recipe
from kilohertz.tracking.runs import Run, open_run
from kilohertz.training.backend import require_framework
from kilohertz.training.fit import Fit
from kilohertz.training.search import AdaptiveSpace, Candidate, pick_winner
from kilohertz.workflows.fitting import complete
from kilohertz.workflows.generation import ensure_dataset, plan_for, task_label

log = logging.getLogger(__name__)

FORMAT_VERSION = 1


@dataclass(frozen=True)
class StageResult:
    """A row of the search's table: the winner, and its score over the folds."""

    stage: str
    best: dict[str, Any]
    monitor: str
    mean: float
    std: float
    standard_error: float
    fits: int
    steps: int
    mean_fit_s: float


@dataclass(frozen=True)
class Searched:
    best: dict[str, Any]
    momentum_means: str | None  # what `momentum` sets in the winning optimizer
    fits: int
    steps: int
    stages: list[StageResult]
    recipe: Place


@dataclass(frozen=True)
class Tuned(Searched):
    tracking_uri: str
    run_id: str


@dataclass(frozen=True)
class Stage:
    """Candidates that compete, and the MLflow run that their fits sit under."""

    name: str
    axes: list[str]
    run: Run

    @classmethod
    def open(cls, name: str, axes: dict[str, Any], parent: Run) -> "Stage":
        return cls(name, list(axes), parent.child(name, axes, {"stage": name}))

    def follow(self, fit: Fit) -> None:
        assert fit.fold is not None
        label = " ".join(f"{axis}={getattr(fit.training, axis)}" for axis in self.axes)
        parameters = fit.training.model_dump() | {"fold": fit.fold.index}
        self.run.child(f"{label} fold={fit.fold.index}", parameters, {"stage": self.name}).follow(fit)

    def conclude(self, candidates: list[Candidate]) -> tuple[Candidate, StageResult]:
        winner = pick_winner(candidates)
        scores = winner.scores()
        histories = [history for each in candidates for fit in each.fits if (history := fit.history()).epochs]
        std = float(np.std(scores, ddof=1))
        result = StageResult(
            stage=self.name,
            best={axis: getattr(winner.training, axis) for axis in self.axes},
            monitor=winner.training.monitor,
            mean=float(np.mean(scores)),
            std=std,
            standard_error=std / len(scores) ** 0.5,
            fits=len(histories),
            steps=sum(history.steps for history in histories),
            mean_fit_s=float(np.mean([history.seconds for history in histories])),
        )
        self.run.log_metrics(
            {f"mean_validation_{result.monitor}": result.mean, "std": std, "fits": result.fits}
        )
        self.run.end("FINISHED")
        log.info("  best %s: validation %s %.4f ± %.4f", result.best, result.monitor, result.mean, std)
        return winner, result


def tune(recipe: Recipe, site: Site) -> Tuned:
    if not recipe.search.stages:
        raise InputError("search.stages is empty: list the values to try")
    require_framework(recipe)
    rows = min(recipe.dataset.train_rows, recipe.search.train_rows or recipe.dataset.train_rows)
    reduced = recipe.model_copy(update={"dataset": recipe.dataset.model_copy(update={"train_rows": rows})})
    with Session(site, recipe) as session:
        return _tune(recipe, plan_for(reduced, session), session)


def _tune(recipe: Recipe, plan: Plan, session: Session) -> Tuned:
    site, settings = session.site, recipe.model_dump(mode="json", exclude={"ensemble", "evaluation"})
    folder = site.output / "searches" / f"{task_label(recipe)}-search-{fingerprint([settings, plan.id])}"
    with exclusive(folder), open_run(site, task_label(recipe), folder.name, settings) as run:
        dataset = ensure_dataset(plan, session)
        run.log_dataset(dataset)
        _require_signals_in_every_fold(dataset, recipe.search.folds)
        strategy = _staged if recipe.search.strategy == "staged" else _adaptive
        results, candidates = [], []
        for stage, own, winner, result in strategy(recipe, dataset, folder, session, run):
            results.append(result)
            candidates += [(stage.name, each) for each in own]
            best = winner.training
        summary = Searched(
            best={axis: getattr(best, axis) for result in results for axis in result.best},
            momentum_means=MOMENTUM_MEANS.get(best.optimizer),
            fits=sum(result.fits for result in results),
            steps=sum(result.steps for result in results),
            stages=results,
            recipe=folder / "results" / "best.yaml",
        )
        if not summary.recipe.is_file():  # the user may have edited it since
            winning = recipe.model_copy(update={"training": best})
            write_text(summary.recipe, to_yaml(winning.model_dump(mode="json")))
        write_json(folder / "results" / "search.json", {"format_version": FORMAT_VERSION} | asdict(summary))
        _write_candidates(candidates, list(summary.best), folder / "results" / "candidates.csv")
        run.log_files(folder / "results", "search")
    return Tuned(**vars(summary), tracking_uri=site.shown_mlflow_uri, run_id=run.id)


Outcome = tuple[Stage, list[Candidate], Candidate, StageResult]


def _staged(
    recipe: Recipe, dataset: StoredDataset, folder: Place, session: Session, run: Run
) -> Iterator[Outcome]:
    carried = recipe.training
    for number, settings in enumerate(recipe.search.stages, 1):
        stage = Stage.open(f"stage-{number}", settings.axes, run)
        candidates = [
            Candidate.plan(recipe, each, dataset, folder / stage.name)
            for each in settings.candidates(carried)
        ]
        fits = [fit for candidate in candidates for fit in candidate.fits]
        log.info("Stage %d, %s: %d fits", number, " and ".join(stage.axes), len(fits))
        complete(fits, session, stage.follow)
        winner, result = stage.conclude(candidates)
        carried = winner.training
        yield stage, candidates, winner, result


def _adaptive(
    recipe: Recipe, dataset: StoredDataset, folder: Place, session: Session, run: Run
) -> Iterator[Outcome]:
    space = AdaptiveSpace(recipe, dataset, folder / "adaptive")
    stage = Stage.open("adaptive", space.axes, run)
    path = space.folder / "proposals.json"
    record: dict[str, Any] = read_json(path) if path.is_file() else {"proposals": [], "finished": False}

    def remember(proposal: dict[str, int]) -> None:
        if proposal not in record["proposals"]:
            record["proposals"].append(proposal)
            write_json(path, record)

    if not record["finished"]:
        log.info(
            "Adaptive search: %d trials of up to %d folds", recipe.search.adaptive_trials, recipe.search.folds
        )
        session.start()
        from kilohertz.cluster.adaptive import run_adaptive

        run_adaptive(session, space, list(record["proposals"]), remember, stage.follow)
        write_json(path, record | {"finished": True})
    candidates = list({each.training: each for each in map(space.candidate, record["proposals"])}.values())
    for fit in (fit for candidate in candidates for fit in candidate.fits if fit.history().epochs):
        stage.follow(fit)
    yield stage, candidates, *stage.conclude(candidates)


def _require_signals_in_every_fold(dataset: StoredDataset, folds: int) -> None:
    rows = concatenate(
        [read_columns(path, ["waveform_id", "is_signal"]) for path in dataset.paths("train", "validation")]
    )
    ids = rows["waveform_id"][rows["is_signal"]]
    if not all(Fold(index, folds).holds(ids).any() for index in range(folds)):
        raise InputError(f"search.folds: the rows hold too few waveforms or groups for {folds} folds")


def _write_candidates(candidates: list[tuple[str, Candidate]], axes: list[str], path: Place) -> None:
    with atomic(path) as partial, partial.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(
            ["stage", *axes, "mean", *(f"fold_{index}" for index in range(len(candidates[0][1].fits)))]
        )
        for stage, candidate in candidates:
            scores = candidate.scores()
            writer.writerow(
                [stage, *(getattr(candidate.training, axis) for axis in axes), np.mean(scores), *scores]
            )
