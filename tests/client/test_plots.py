import cv2
import pytest

from vidence.client import plots

SCORES = {
    "weak $x_$": {"AP": 0.2, "P@5": 0.2, "P@10": 0.1},
    "strong": {"AP": 0.9, "P@5": 1.0, "P@10": 0.5},
}


def test_the_precision_curve_is_the_mean_of_the_topics():
    mean = plots.precision_at_k(SCORES).axes[0].lines[-1]
    assert mean.get_xydata().ravel() == pytest.approx([5, 0.6, 10, 0.3])


def test_topics_are_plotted_best_first_and_their_names_stay_text(tmp_path):
    (axes,) = plots.per_topic(SCORES).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["strong", "weak $x_$"]
    assert [bar.get_width() for bar in axes.patches] == [0.9, 0.2]
    plots.write_plots(tmp_path, SCORES, [])


def test_eval_writes_its_plots(vidence, sample_library, tmp_path):
    (tmp_path / "topics").write_text('{"id": "1", "text": "a cartoon rabbit"}')
    (tmp_path / "qrels").write_text("1 0 bunny.mp4 1")
    vidence("eval", tmp_path / "topics", tmp_path / "qrels", "--plots", tmp_path / "plots")
    for name in ("precision-at-k.png", "per-topic.png"):
        assert cv2.imread(str(tmp_path / "plots" / name)).std() > 0
