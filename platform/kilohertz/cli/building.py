"""The commands that build and judge models."""

from typing import Annotated, Any

import typer
from typer import Option

from kilohertz import api
from kilohertz.cli import display
from kilohertz.cli.answering import command
from kilohertz.cli.options import (
    COMPUTING,
    WRITING,
    Model,
    Output,
    Recipe,
    Set,
    Site,
    Waveforms,
    overrides,
)

DEFAULT_RECIPE = "postmerger/quick"

app = typer.Typer()


@command(app, display.generated, COMPUTING)
def generate(
    recipe: Recipe = DEFAULT_RECIPE,
    dry_run: Annotated[bool, Option("--dry-run", help="Only estimate the time and size.")] = False,
    assignments: Set = None,
    **shared: Any,
) -> Any:
    """Write a recipe's dataset as Parquet."""
    return api.generate(recipe, overrides(assignments), dry_run=dry_run, **shared)


@command(app, display.trained, COMPUTING)
def train(recipe: Recipe = DEFAULT_RECIPE, assignments: Set = None, **shared: Any) -> Any:
    """Generate if needed, train an ensemble, and evaluate it."""
    return api.train(recipe, overrides(assignments), **shared)


@command(app, display.tuned, COMPUTING)
def tune(recipe: Recipe = DEFAULT_RECIPE, assignments: Set = None, **shared: Any) -> Any:
    """Search the training settings, and write the winning recipe."""
    return api.tune(recipe, overrides(assignments), **shared)


@command(app, display.evaluated, WRITING)
def evaluate(
    model: Model,
    noise: Annotated[list[str] | None, Option(metavar="FILE...", help="Inject into this strain.")] = None,
    waveforms: Waveforms = None,
    recipe: Annotated[str | None, Option(help="Use this recipe's test rows, not the model's own.")] = None,
    assignments: Set = None,
    **shared: Any,
) -> Any:
    """Write a model's report, with every score beside its baselines."""
    changes = overrides(assignments)
    return api.evaluate(model, changes, noise=noise or (), waveforms=waveforms or (), recipe=recipe, **shared)


@app.command()
def ui(
    output: Output = None, site: Site = None, port: Annotated[int, Option(min=1, max=65535)] = 5000
) -> None:
    """Open the runs in MLflow, on this machine only."""
    from kilohertz.config.site import load_site
    from kilohertz.tracking.ui import serve

    serve(load_site(site, output), port)
