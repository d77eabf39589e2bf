"""How networks are fitted, searched and judged."""

import itertools
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from kilohertz.config.strict import Count, NonNegative, Positive, Settings, Share

Optimizer = Annotated[
    Literal["sgd", "rmsprop", "adagrad", "adadelta", "adam", "adamax", "nadam", "adamw"],
    BeforeValidator(lambda name: name.lower() if isinstance(name, str) else name),
]
Momentum = Annotated[float, Field(ge=0, lt=1)]

# What `momentum` sets in each optimizer. Adagrad and Adadelta have nothing like it.
MOMENTUM_MEANS = {"sgd": "momentum", "rmsprop": "momentum"} | dict.fromkeys(
    ("adam", "adamax", "nadam", "adamw"), "beta_1"
)


class Training(Settings):
    epochs: Annotated[int, Field(ge=1, le=100_000)]
    """Passes over the training rows, at most."""
    batch_size: Annotated[int, Field(ge=2, le=65_536)] = 128
    optimizer: Optimizer = "adamw"
    """Its other settings are the framework's defaults."""
    learning_rate: Positive = 0.003
    momentum: Momentum | None = None
    """Momentum of SGD and RMSprop (default 0), or beta_1 of the Adam family (default 0.9)."""
    weight_decay: NonNegative = 0
    """Decoupled weight decay, for every optimizer."""
    schedule: Literal["constant", "cosine"] = "cosine"
    """Cosine decays to zero at the last epoch."""
    warmup_share: Annotated[float, Field(ge=0, lt=1)] = 0
    """Share of the steps over which the learning rate first rises."""
    clip_norm: Positive | None = None
    """Largest global norm of the gradient."""
    balanced_batches: bool = False
    """Make each batch half signals and half not."""
    monitor: Literal["loss", "accuracy"] = "loss"
    """The validation score that picks the best epoch and ranks a search."""
    patience: Count | None = None
    """Stop after this many epochs without a better score."""
    time_limit_s: Positive | None = None
    """Start no epoch that would end after this much fitting time."""

    @model_validator(mode="after")
    def _check_momentum(self) -> Self:
        if self.momentum is not None and self.optimizer not in MOMENTUM_MEANS:
            raise ValueError(f"{self.optimizer} has no momentum: set training.momentum to null")
        return self

    def changed(self, changes: dict[str, Any]) -> "Training":
        """A copy with `changes`, less a momentum that its optimizer does not have."""
        values = self.model_dump() | changes
        if values["optimizer"] not in MOMENTUM_MEANS:
            values["momentum"] = None
        return Training(**values)


class Ensemble(Settings):
    seeds: Annotated[tuple[Annotated[int, Field(ge=0, lt=2**31)], ...], Field(min_length=1, max_length=100)]
    """One member for each."""
    background_windows: Annotated[int, Field(ge=100, le=10**7)] = 20_000
    """Noise windows that calibrate p-values. Real noise gives no more than it holds."""
    background_wandering_share: Share | None = None
    """Replaces `noise.wandering_share` in those windows, since training may want more than real data has."""

    @field_validator("seeds")
    @classmethod
    def _check_distinct(cls, seeds: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(seeds)) < len(seeds):
            raise ValueError("a seed is repeated, which would count one member twice")
        return seeds


class Stage(Settings):
    """Every combination of the listed values is tried."""

    optimizer: tuple[Optimizer, ...] = ()
    batch_size: tuple[Annotated[int, Field(ge=2, le=65_536)], ...] = ()
    epochs: tuple[Annotated[int, Field(ge=1, le=100_000)], ...] = ()
    learning_rate: tuple[Positive, ...] = ()
    momentum: tuple[Momentum, ...] = ()
    weight_decay: tuple[NonNegative, ...] = ()

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if not self.axes:
            raise ValueError("a stage needs at least one list of values")
        return self

    @property
    def axes(self) -> dict[str, tuple[Any, ...]]:
        return {name: values for name, values in self if values}

    def candidates(self, start: Training) -> list[Training]:
        combinations = itertools.product(*self.axes.values())
        changed = (start.changed(dict(zip(self.axes, values, strict=True))) for values in combinations)
        return list(dict.fromkeys(changed))


class Search(Settings):
    strategy: Literal["staged", "adaptive"] = "staged"
    """Each stage in turn, carrying its winner forward; or Optuna with ASHA over all stages' values."""
    folds: Annotated[int, Field(ge=2, le=20)] = 5
    """Folds of the training and validation rows, grouped by waveform."""
    train_rows: Annotated[int, Field(ge=32, le=10**9)] | None = None
    """Search on no more training rows than this. The winning recipe keeps the full size."""
    stages: tuple[Stage, ...] = ()
    adaptive_trials: Annotated[int, Field(ge=1, le=10_000)] = 24
    """Settings that the adaptive strategy tries."""


class Evaluation(Settings):
    rows: Annotated[int, Field(ge=32)] | None = None
    """The most test rows to score. By default, all."""
    study_rows: Annotated[int, Field(ge=16, le=100_000)] = 500
    """Rows at each point of the report's extra studies, such as each SNR or distance."""
