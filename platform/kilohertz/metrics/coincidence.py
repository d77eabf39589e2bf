"""One signal in several detectors, weighed against a glitch in one of them.

Each detector's odds are taken as a Bayes factor times a prior that is even over the cells.
"""

from collections.abc import Sequence

import numpy as np

from kilohertz.arrays import Array
from kilohertz.metrics.posterior import Evidence, log_add, mixture

# Chances that a real signal leaves no trace in a detector.
UNSEEN_IN_STRONG, UNSEEN_IN_WEAK = 0.2, 0.8
# Networks' log odds level off above about this, so that differences between them mean little.
TRUSTED_LOG_ODDS = 8
IMPOSSIBLE = np.float32(-1e6)


def coincident(strong: Sequence[Evidence], weak: Sequence[Evidence] = ()) -> Evidence:
    """Evidence for a signal in the same cell of at least two strong detectors, or of the only one.

    A weak detector, one that is much less sensitive, can add a little. It can neither claim nor veto.
    """
    log_cells = np.log(np.float32(len(strong[0].edges) - 1))
    if len(strong) == 1:
        cells = strong[0].cell_log_odds
    else:
        cells = _in_two_or_more([each.cell_log_odds + log_cells for each in strong]) - log_cells
        cells -= _noise_or_glitch(strong)[:, None]
    unseen, seen = np.log([UNSEEN_IN_WEAK, 1 - UNSEEN_IN_WEAK], dtype=np.float32)
    for each in weak:
        cells = cells + log_add(
            each.scaled(seen + log_cells - _noise_or_glitch([each])).cell_log_odds, unseen
        )
    extras = {name: np.mean([each.extras[name] for each in strong], axis=0) for name in strong[0].extras}
    return Evidence(cells, strong[0].edges, extras)


def coherent_or_coincident(
    summed: Evidence, strong: Sequence[Evidence], weak: Sequence[Evidence]
) -> Evidence:
    """`summed` is the evidence in the detectors' coherent sum, which is worth most near the threshold."""
    rivals = _noise_or_glitch([*strong, *weak] if len(strong) > 1 else weak)
    coherent = summed.scaled(-rivals - np.logaddexp(0, rivals - TRUSTED_LOG_ODDS))
    return mixture([coherent, coincident(strong, weak)], [0.5, 0.5])


def _noise_or_glitch(detectors: Sequence[Evidence]) -> Array:
    """The log Bayes factor of there being no signal, if a glitch that mimics one is as likely as one."""
    return np.asarray(np.logaddexp.reduce([each.log_odds for each in detectors], initial=0), np.float32)


def _in_two_or_more(log_factors: list[Array]) -> Array:
    """The mean of the factors' product, over the subsets of two or more detectors that may see the signal."""
    if len(log_factors) == 2:
        return np.asarray(log_factors[0] + log_factors[1])
    unseen, seen = np.log([UNSEEN_IN_STRONG, 1 - UNSEEN_IN_STRONG], dtype=np.float32)
    in_one, in_more = log_factors[0] + seen, np.asarray(IMPOSSIBLE)
    for count, log_factor in enumerate(log_factors[1:], 1):
        factor = log_factor + seen
        in_more = log_add(in_more + log_add(factor, unseen), in_one + factor)
        in_one = log_add(in_one + unseen, count * unseen + factor)
    others = len(log_factors) - 1
    in_fewer = UNSEEN_IN_STRONG**others * (1 + others * (1 - UNSEEN_IN_STRONG))
    return np.asarray(in_more - np.log1p(-np.float32(in_fewer)))
