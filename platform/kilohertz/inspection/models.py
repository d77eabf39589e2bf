"""A model: what it takes, and where it came from."""

from typing import Any

from matplotlib.figure import Figure

from kilohertz.evaluation.diagnostics import draw_learning
from kilohertz.evaluation.figures import panels
from kilohertz.inference.model import Model
from kilohertz.inference.network import Lineup


def facts(model: Model) -> dict[str, Any]:
    recipe, provenance = model.recipe, model.provenance
    return {
        "task": recipe.task,
        "network": recipe.model.model_dump(),
        "members": len(model.ensemble.members),
        "parameters": provenance["parameters"],
        "sample_rate_hz": recipe.conditioning.window.sample_rate_hz,
        "window_s": recipe.conditioning.window.duration_s,
        "band_hz": recipe.conditioning.band_hz,
        f"{recipe.quantity.name}_range_{recipe.quantity.unit}": recipe.model.edges[[0, -1]].tolist(),
        "background_windows": model.background.windows,
        "kilohertz": provenance["kilohertz"],
        "dataset": provenance["dataset"],
        "train_rows": recipe.dataset.train_rows,
        "noise": {recipe.noise.source: provenance["detectors"]},
        "training": provenance["members"],
        "recipe": recipe.model_dump(mode="json"),
    }


def picture(model: Model) -> Figure:
    figure, (learning, background) = panels(2)
    draw_learning(learning, model, "validation_loss", "Validation loss")
    noise = model.background.log_odds[Lineup()]
    background.step(noise, model.background.p_value(noise))
    background.set(xlabel="Log odds", ylabel="p-value", yscale="log", title="Background of one detector")
    return figure
