"""One fit, and the files that record it."""

from dataclasses import asdict, dataclass, field

import numpy as np
from safetensors.numpy import load

from kilohertz.config.fitting import Training
from kilohertz.datasets.manifest import StoredDataset
from kilohertz.datasets.reader import Fold, Selection
from kilohertz.storage.places import Place
from kilohertz.storage.records import read_versioned, write_json
from kilohertz.task import Recipe
from kilohertz.training.backend import Weights

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Epoch:
    train_loss: float
    validation_loss: float
    validation_accuracy: float
    learning_rate: float
    steps: int
    seconds: float


@dataclass
class History:
    monitor: str
    parameters: int = 0
    epochs: list[Epoch] = field(default_factory=list)
    ending: str | None = None  # "epochs", "patience", "time limit" or "diverged"

    @property
    def best_epoch(self) -> int | None:
        """The index of the best epoch that has a finite loss. Lower loss settles a tie in accuracy."""
        by_accuracy = self.monitor == "accuracy"
        ranked = [
            (-epoch.validation_accuracy * by_accuracy, epoch.validation_loss, index)
            for index, epoch in enumerate(self.epochs)
            if np.isfinite(epoch.validation_loss + epoch.train_loss)
        ]
        return min(ranked)[2] if ranked else None

    @property
    def score(self) -> float:
        """The monitored score of the best epoch; NaN if there is none."""
        if self.best_epoch is None:
            return np.nan
        return float(getattr(self.epochs[self.best_epoch], f"validation_{self.monitor}"))

    @property
    def usable(self) -> bool:
        return self.ending != "diverged" and self.best_epoch is not None

    @property
    def steps(self) -> int:
        return sum(epoch.steps for epoch in self.epochs)

    @property
    def seconds(self) -> float:
        return sum(epoch.seconds for epoch in self.epochs)


@dataclass(frozen=True)
class Fit:
    """An ensemble's member, or a search's candidate on one fold."""

    recipe: Recipe
    training: Training
    seed: int
    dataset: StoredDataset
    folder: Place
    fold: Fold | None = None

    @property
    def weights_path(self) -> Place:
        return self.folder / "best.safetensors"

    def selections(self) -> tuple[Selection, Selection]:
        """The rows to train on and to validate on. A search never sees the test split."""
        if self.fold is None:
            return Selection(self.dataset.paths("train")), Selection(self.dataset.paths("validation"))
        paths = self.dataset.paths("train", "validation")
        return Selection(paths, self.fold, inside_fold=False), Selection(paths, self.fold)

    def history(self) -> History:
        path = self.folder / "history.json"
        if not path.is_file():
            return History(self.training.monitor)
        record = read_versioned(path, FORMAT_VERSION)
        # JSON holds null where a diverged epoch has NaN.
        epochs = [
            Epoch(**(each | {name: np.nan for name in each if each[name] is None}))
            for each in record["epochs"]
        ]
        return History(record["monitor"], record["parameters"], epochs, record["ending"])

    def save_history(self, history: History) -> None:
        settings = {"seed": self.seed, "training": self.training.model_dump(mode="json")}
        write_json(
            self.folder / "history.json", {"format_version": FORMAT_VERSION} | settings | asdict(history)
        )

    def best_weights(self) -> Weights:
        return load(self.weights_path.read_bytes())
