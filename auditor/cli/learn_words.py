"""What the measurements of `audit learn` amount to, for the terminal and the page."""

from auditor.cli.learn_metrics import Coverage, Metrics, WorstQuantile
from auditor.model.notes import counted

_VAGUE = 0.1  # with a larger margin of error, finding nothing wrong says little


def points(share: float) -> str:
    return f"{100 * share:.1f} points"


def verdict(entry: Coverage) -> str:
    """How an interval's coverage compares with what it should be."""
    if entry.verdict == "ties":
        on_an_end = entry.covered - entry.covered_without_ends
        return (
            f"above {entry.nominal:.1%} because of ties: {on_an_end:.1%} of the targets lie exactly on an end, "
            f"and without them it covers {entry.covered_without_ends:.1%}"
        )
    if entry.verdict == "right":
        return "too few rows to tell" if entry.margin_of_error > _VAGUE else "as it should"
    return f"too {entry.verdict}"


def conclusion(metrics: Metrics) -> str:
    """Whether the intervals can be relied on, and what to do if not."""
    verdicts = {entry.verdict for entry in metrics.coverage}
    if "narrow" in verdicts and metrics.rows.calibration:
        return "Some intervals cover too little although they are calibrated. Chance can do that; try another --seed."
    if "narrow" in verdicts:
        return "Some intervals cover too little, so do not rely on them as they are. --calibrate 0.2 corrects that."
    if any(entry.margin_of_error > _VAGUE for entry in metrics.coverage):
        return "Too few rows were held out to tell whether the intervals cover what they should."
    if "wide" in verdicts:
        remedy = "" if metrics.rows.calibration else " --calibrate 0.2 narrows them."
        return f"The intervals cover enough, and some are wider than they need be.{remedy}"
    if "ties" in verdicts:
        return (
            "The intervals cover at least what they should. The excess comes from ties in the target, and is no fault."
        )
    return "The intervals cover what they should, within the margin of error."


def about_quantiles(worst: WorstQuantile) -> str:
    """Whether each single quantile has its share of the targets under it."""
    margin = f"±{points(worst.margin_of_error)}"
    if abs(worst.share - worst.quantile) > worst.margin_of_error:
        way, under = ("low", "at or under") if worst.share < worst.quantile else ("high", "under")
        return (
            f"Not every quantile is right. The worst, {worst.quantile:g}, is too {way}: {worst.share:.1%} of the "
            f"targets are {under} it, and the margin of error is {margin}."
        )
    if worst.margin_of_error > _VAGUE:
        return f"Too few rows were held out to judge single quantiles: the margin of error is {margin}."
    return f"Every quantile has its share of the targets under it, within the margin of error of {margin}."


def parts_of_base(metrics: Metrics) -> str:
    """As in "9 curves and 4 maps"."""
    sizes = [len(term.columns) for term in metrics.base.terms] if metrics.base else []
    curves = counted(sizes.count(1), "curve")
    return f"{curves} and {counted(sizes.count(2), 'map')}" if 2 in sizes else curves


def summary(metrics: Metrics) -> list[str]:
    """The lines for the terminal."""
    proof = "optimal" if metrics.optimal else f"the best so far, NOT proven optimal ({metrics.stopped})"
    if metrics.base:
        proof += f", given a base of {parts_of_base(metrics)}"
    lines = [f"{len(metrics.quantiles)} tree(s) from {metrics.rows.training:,} rows: {proof}"]
    if metrics.rows.calibration:
        lines.append(f"Intervals calibrated on {metrics.rows.calibration:,} other rows")
    losses = {"MQE": metrics.held_out.mqe, "NLL": metrics.held_out.nll, "CRPS": metrics.held_out.crps}
    measured = ", ".join(f"{name} {loss:.6g}" for name, loss in losses.items() if loss is not None)
    lines.append(f"On {metrics.rows.held_out:,} held-out rows: {measured}")
    for entry in metrics.coverage:
        low, high = entry.quantiles
        covered = f"{entry.covered:.1%} ± {100 * entry.margin_of_error:.1f}"
        lines.append(
            f"  quantiles {low:g} to {high:g} cover {covered}, mean width {entry.mean_width:.6g}: {verdict(entry)}"
        )
    lines.append(conclusion(metrics) if metrics.coverage else about_quantiles(metrics.worst_quantile))
    return lines
