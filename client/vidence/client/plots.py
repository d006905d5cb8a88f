"""An evaluation's scores as pictures, after Bhattacharya, Yu and Chang (2014), Fig. 8."""

import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vidence.client.tuning import AtThreshold

# Each measure by topic, as `evaluation.measure` gives them.
Scores = Mapping[str, Mapping[str, float]]

_AMBER, _GREY = "#e08700", "#8a857c"
_MOST_NAMED_TOPICS = 60
_NAME_CHARACTERS = 40


def write_plots(folder: Path, scores: Scores, thresholds: Sequence[AtThreshold]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    by_threshold(thresholds).savefig(folder / "by-threshold.png", dpi=150)
    precision_at_k(scores).savefig(folder / "precision-at-k.png", dpi=150)
    per_topic(scores).savefig(folder / "per-topic.png", dpi=150)


def precision_at_k(scores: Scores) -> Figure:
    """The mean over the topics, in front of each topic's own curve."""
    cutoffs = [int(name[2:]) for name in next(iter(scores.values())) if name.startswith("P@")]
    curves = [[topic[f"P@{k}"] for k in cutoffs] for topic in scores.values()]
    figure, axes = _figure(4.2)
    for curve in curves:
        axes.plot(cutoffs, curve, color=_GREY, alpha=0.2, linewidth=0.8)
    mean = [statistics.fmean(at_k) for at_k in zip(*curves, strict=True)]
    axes.plot(cutoffs, mean, "o-", color=_AMBER, linewidth=2.2, label="Mean of the topics")
    axes.set(xlabel="k", ylabel="Precision at k", xticks=cutoffs, ylim=(0, 1.02))
    axes.legend(frameon=False)
    return figure


def per_topic(scores: Scores) -> Figure:
    """Average precision, the best topic first."""
    topics = sorted(scores, key=lambda topic: -scores[topic]["AP"])
    values, places = [scores[topic]["AP"] for topic in topics], range(1, len(topics) + 1)
    named = len(topics) <= _MOST_NAMED_TOPICS
    figure, axes = _figure(1.4 + 0.22 * len(topics) if named else 6)
    axes.barh(places, values, height=0.75 if named else 1, color=_AMBER)
    mean = statistics.fmean(values)
    axes.axvline(mean, color=_GREY, linestyle="--", label=f"Mean {mean:.3f}")
    axes.set(xlabel="Average precision", xlim=(0, 1), ylim=(len(topics) + 0.7, 0.3))
    if named:
        # Matplotlib would otherwise read a name with dollar signs as a formula.
        axes.set_yticks(places, [topic[:_NAME_CHARACTERS] for topic in topics], parse_math=False)
    else:
        axes.set_ylabel("Topics")
    axes.legend(frameon=False, loc="lower right", bbox_to_anchor=(1, 1))
    return figure


def by_threshold(rows: Sequence[AtThreshold]) -> Figure:
    figure, axes = _figure(4.2)
    for name, colour, style in [("precision", _AMBER, "o-"), ("recall", _GREY, "s--")]:
        known = [it for it in rows if getattr(it, name) is not None]
        values = [getattr(it, name) for it in known]
        axes.plot([it.threshold for it in known], values, style, color=colour, label=name.capitalize())
    axes.set(xlabel="Least probability", xlim=(0, 1), ylim=(0, 1.02))
    axes.legend(frameon=False)
    return figure


def _figure(height_inches: float) -> tuple[Figure, Axes]:
    figure = Figure((7, height_inches), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes
