"""The top of the report: a few sentences, and the model beside its baselines."""

from kilohertz.datasets.rows import NO_GLITCH
from kilohertz.evaluation.assessment import Assessment
from kilohertz.evaluation.document import Row
from kilohertz.evaluation.loudness import coverage, efficiency
from kilohertz.evaluation.scored import MODEL, Results
from kilohertz.metrics.intervals import NOTHING, Measured, area_under_roc, share

Scores = dict[str, dict[str, Measured]]  # by score, then by method


def headline_scores(assessment: Assessment, results: Results) -> Scores:
    signals, others = results.signals, results.others
    glitches = others.where(others.truth["glitch"] != NO_GLITCH)
    rest = others.giving("statistic")
    return {
        "efficiency": efficiency(results, signals),
        "glitches_claimed": efficiency(results, glitches),
        "roc_auc": {
            method: area_under_roc(own, rest[method]) for method, own in signals.giving("statistic").items()
        },
        "error_68": assessment.typical_errors(signals),
        "coverage_90": coverage(signals),
        "class_accuracy": {method: share(right) for method, right in signals.giving("right_class").items()},
    }


def comparison(assessment: Assessment, results: Results, scores: Scores) -> list[Row]:
    headings = {
        "efficiency": "Found at 1% false alarms",
        "glitches_claimed": "Glitches claimed",
        "roc_auc": "ROC area",
        "error_68": assessment.error_label,
        "coverage_90": "90% interval covers",
        "class_accuracy": "Right class",
    }
    shown = [key for key in headings if scores[key].get(MODEL, NOTHING).count]
    return [
        {"Method": method} | {headings[key]: scores[key].get(method, NOTHING) for key in shown}
        for method in results.test.answers
    ]


def verdict(assessment: Assessment, results: Results, scores: Scores) -> list[str]:
    recipe, snr = assessment.recipe, results.signals.truth["snr"]
    source = "simulations" if recipe.dataset.catalogues else "phenomenological signals"
    unit = "" if assessment.relative_error else f" {recipe.quantity.unit_label}"

    def beside_best(key: str, sign: int, unit: str = "") -> str:
        baselines = {method: own for method, own in scores[key].items() if method != MODEL}
        if not baselines:
            return ""
        best = max(baselines, key=lambda method: sign * baselines[method].value)
        return f" (best baseline, {best}: {text(baselines[best])}{unit})"

    def text(measured: Measured) -> str:
        return measured.format(measured.value)

    found, error, covered = (text(scores[key][MODEL]) for key in ("efficiency", "error_68", "coverage_90"))
    sentences = [
        f"Tested on {len(snr):,} {source} of SNR {snr.min():.0f}-{snr.max():.0f} "
        f"in {recipe.noise.source} noise.",
        f"At 1% false alarms the model finds {found}{beside_best('efficiency', 1)}.",
        f"68% of its {recipe.quantity.name} errors are under {error}{unit}"
        f"{beside_best('error_68', -1, unit)}.",
        f"Its 90% intervals hold the truth {covered} of the time.",
    ]
    if not recipe.model.knows_no_signal:
        sentences[1] = "It has no outcome for noise: it classifies a known signal, and is no detector."
    if scores["class_accuracy"]:
        sentences.insert(
            2,
            f"It names the right class for {text(scores['class_accuracy'][MODEL])}"
            f"{beside_best('class_accuracy', 1)}.",
        )
    return sentences
