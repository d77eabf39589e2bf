"""The commands that build and judge models."""

from typing import Annotated, Any

import typer
from typer import Option

from kilohertz import api
from kilohertz.cli import display
from kilohertz.cli.options import (
    Cpus,
    Json,
    Model,
    Output,
    Recipe,
    Set,
    Site,
    Waveforms,
    answer,
    overrides,
)

DEFAULT_RECIPE = "postmerger/quick"

app = typer.Typer()


@app.command()
def generate(
    recipe: Recipe = DEFAULT_RECIPE,
    dry_run: Annotated[bool, Option("--dry-run", help="Only estimate the time and size.")] = False,
    assignments: Set = None,
    output: Output = None,
    cpus: Cpus = None,
    site: Site = None,
    as_json: Json = False,
) -> None:
    """Write a recipe's dataset as Parquet."""
    answer(
        lambda: api.generate(
            recipe, overrides(assignments), output=output, cpus=cpus, site=site, dry_run=dry_run
        ),
        display.generated,
        as_json,
    )


@app.command()
def train(
    recipe: Recipe = DEFAULT_RECIPE,
    assignments: Set = None,
    output: Output = None,
    cpus: Cpus = None,
    site: Site = None,
    as_json: Json = False,
) -> None:
    """Generate if needed, train an ensemble, and evaluate it."""
    answer(
        lambda: api.train(recipe, overrides(assignments), output=output, cpus=cpus, site=site),
        display.trained,
        as_json,
    )


@app.command()
def tune(
    recipe: Recipe = DEFAULT_RECIPE,
    assignments: Set = None,
    output: Output = None,
    cpus: Cpus = None,
    site: Site = None,
    as_json: Json = False,
) -> None:
    """Search the training settings, and write the winning recipe."""
    answer(
        lambda: api.tune(recipe, overrides(assignments), output=output, cpus=cpus, site=site),
        display.tuned,
        as_json,
    )


@app.command()
def evaluate(
    model: Model,
    noise: Annotated[list[str] | None, Option(metavar="FILE...", help="Inject into this strain.")] = None,
    waveforms: Waveforms = None,
    recipe: Annotated[str | None, Option(help="Use this recipe's test rows, not the model's own.")] = None,
    assignments: Set = None,
    output: Output = None,
    site: Site = None,
    as_json: Json = False,
) -> None:
    """Write a model's report, with every score beside its baselines."""
    inputs: dict[str, Any] = {"noise": noise or (), "waveforms": waveforms or (), "recipe": recipe}
    answer(
        lambda: api.evaluate(model, overrides(assignments), **inputs, output=output, site=site),
        display.evaluated,
        as_json,
    )


@app.command()
def ui(
    output: Output = None, site: Site = None, port: Annotated[int, Option(min=1, max=65535)] = 5000
) -> None:
    """Open the runs in MLflow, on this machine only."""
    from kilohertz.config.site import load_site
    from kilohertz.tracking.ui import serve

    serve(load_site(site, output), port)
