"""Fits run on Ray Tune while MLflow follows them."""

from collections.abc import Callable

from kilohertz.cluster.session import Session
from kilohertz.training.fit import Fit


def complete(fits: list[Fit], session: Session, follow: Callable[[Fit], None]) -> None:
    """Run those that are unfinished. `follow` sees each fit whenever its history may have grown."""
    for fit in fits:
        if fit.history().epochs:
            follow(fit)
    if unfinished := [fit for fit in fits if not fit.history().ending]:
        session.start()
        from kilohertz.cluster.trials import run_fits

        run_fits(session, unfinished, follow)
        for fit in unfinished:
            follow(fit)  # a trial that died after its last epoch never reported it
