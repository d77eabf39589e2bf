"""The answer for one time."""

from dataclasses import dataclass
from typing import Any

from kilohertz.task import Quantity


@dataclass(frozen=True)
class Prediction:
    """Every key of `as_dict` is also an attribute, such as `f_peak_hz` or `slope_class`."""

    gps: float
    detectors: list[str]
    log_odds: float
    p_value: float
    detected: bool
    quantity: Quantity
    estimate: float  # the posterior's median, given a signal
    interval: tuple[float, float]  # its central 90%
    details: dict[str, Any]  # what the task and the network of detectors add
    drifted: bool  # the off-source data is plainly louder than the noise that the model knows
    quality_flags: dict[str, list[str]]  # failed bits that touch the window, such as {"H1": ["CBC_CAT2"]}

    def as_dict(self) -> dict[str, Any]:
        measured = zip(("", "low", "high"), (self.estimate, *self.interval), strict=True)
        return (
            {name: getattr(self, name) for name in ("gps", "detectors", "log_odds", "p_value", "detected")}
            | {self.quantity.key(bound): value for bound, value in measured}
            | self.details
            | {"drifted": self.drifted, "quality_flags": self.quality_flags}
        )

    def __getattr__(self, name: str) -> Any:
        if "details" not in vars(self) or name not in self.as_dict():
            raise AttributeError(name)
        return self.as_dict()[name]
