"""Training sets, networks and searches for gravitational waves from newborn neutron stars."""

from kilohertz.api import evaluate, generate, load_model, load_recipe, train, tune
from kilohertz.errors import InputError, RunError
from kilohertz.version import __version__

__all__ = [
    "InputError",
    "RunError",
    "__version__",
    "evaluate",
    "generate",
    "load_model",
    "load_recipe",
    "train",
    "tune",
]
