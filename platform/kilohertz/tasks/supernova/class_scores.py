"""Confusion matrices, and the scores that follow from them."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix

from kilohertz.arrays import Array
from kilohertz.evaluation.document import Section, Table
from kilohertz.evaluation.scored import Scored
from kilohertz.metrics.intervals import NOTHING, TAIL, Measured, share
from kilohertz.tasks.supernova.classes import CLASSES, class_of

BOOTSTRAP_DRAWS = 1000


def quadratic_kappa(confusion: Array) -> Measured:
    """Cohen's kappa with squared distances between classes as weights, and a bootstrap interval."""
    count = int(confusion.sum())
    if np.count_nonzero(confusion.sum(axis=1)) < 2:
        return NOTHING
    draws = np.random.default_rng(0).multinomial(count, confusion.ravel() / count, BOOTSTRAP_DRAWS)
    tables = np.concatenate([confusion[None], draws.reshape(-1, *confusion.shape)])
    weights = np.subtract.outer(*[np.arange(len(confusion))] * 2) ** 2
    by_chance = tables.sum(axis=2, keepdims=True) * tables.sum(axis=1, keepdims=True) / count
    kappas = 1 - (weights * tables).sum(axis=(1, 2)) / np.maximum(
        (weights * by_chance).sum(axis=(1, 2)), 1e-12
    )
    low, high = np.quantile(kappas[1:], [TAIL, 1 - TAIL]).tolist()
    return Measured(float(kappas[0]), low, high, count)


def classification(signals: Scored) -> Section:
    truth, named = class_of(signals.truth["slope_hz_per_s"]), signals.giving("class")
    confusions = {
        method: confusion_matrix(truth, own, labels=range(len(CLASSES))) for method, own in named.items()
    }
    overall = [
        {
            "Method": method,
            "Accuracy": share(own == truth),
            "Quadratic weighted kappa": quadratic_kappa(confusions[method]),
        }
        for method, own in named.items()
    ]
    per_class = [
        {"Method": method, "True class": name}
        | {
            f"Named {other}": int(count)
            for other, count in zip(CLASSES, confusions[method][index], strict=True)
        }
        | {"Precision": share(truth[own == index] == index), "Recall": share(own[truth == index] == index)}
        for method, own in named.items()
        for index, name in enumerate(CLASSES)
    ]
    return Section(
        "Classes",
        "Low is under 1450 Hz/s, and steep is 1620 Hz/s or more. "
        "Every signal is given its likeliest class, found or not.",
        [Table("classes", "Over all classes", overall), Table("per_class", "By class", per_class)],
        {"Confusion matrices": _draw(confusions)},
    )


def _draw(confusions: dict[str, Array]) -> Figure:
    figure = Figure(figsize=(10.4, 2.7), layout="constrained")
    for axes, (method, confusion) in zip(
        figure.subplots(1, len(confusions), sharey=True), confusions.items(), strict=True
    ):
        shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(confusion):
            axes.text(
                column,
                row,
                str(count),
                ha="center",
                va="center",
                color="white" if shares[row, column] > 0.6 else "black",
            )
        axes.set_xticks(range(len(CLASSES)), CLASSES, fontsize="small")
        axes.set_yticks(range(len(CLASSES)), CLASSES, fontsize="small")
        axes.set_title(method, fontsize="medium")
    figure.supxlabel("Named class", fontsize="medium")
    figure.supylabel("True class", fontsize="medium")
    return figure
