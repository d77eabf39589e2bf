"""Training sets, networks and searches for gravitational waves from newborn neutron stars."""

from kilohertz.api import (
    doctor,
    evaluate,
    export,
    fetch,
    generate,
    inspect,
    limit,
    load_model,
    load_recipe,
    radius,
    reach,
    scan,
    train,
    tune,
    verify,
)
from kilohertz.errors import InputError, RunError
from kilohertz.version import __version__

__all__ = [
    "InputError",
    "RunError",
    "__version__",
    "doctor",
    "evaluate",
    "export",
    "fetch",
    "generate",
    "inspect",
    "limit",
    "load_model",
    "load_recipe",
    "radius",
    "reach",
    "scan",
    "train",
    "tune",
    "verify",
]
