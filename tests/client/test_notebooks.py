"""Exports, and the tuning of a saved event."""

import itertools
import json

import numpy as np
import pytest

from vidence.client import Filter, VidenceError, significance, tuning
from vidence.client.tasks import Topic


def test_cosines_from_an_export_give_the_order_and_scores_of_a_search_by_best_frame(samples, tmp_path):
    samples.features().save(tmp_path / "all.npz")
    saved = np.load(tmp_path / "all.npz")
    for text in ("a rabbit", "A street. There are bicycles in it."):
        cosines = saved["embeddings"] @ samples.embed_text(text)
        best = {name: cosines[saved["video_index"] == at].max() for at, name in enumerate(saved["names"])}
        hits = samples.search(text, method="best-frame")
        assert [hit.name for hit in hits] == sorted(best, key=best.get, reverse=True)
        assert [hit.score for hit in hits] == pytest.approx([best[hit.name] for hit in hits], abs=1e-6)
    assert str(saved["recorded_at"][list(saved["names"]).index("shapes.mp4")]) == "2020-05-17T10:00:00.000"


def test_features_have_the_times_and_concepts_of_the_microshots(samples):
    features, shown = samples.features("bunny.mp4"), samples.microshots("bunny.mp4")
    assert features.start_seconds == pytest.approx([it.start_seconds for it in shown], abs=1e-3)
    assert ((features.start_seconds <= features.seconds) & (features.seconds <= features.end_seconds)).all()
    assert (features.concept_scores().argmax(axis=1) == features.top_concepts[:, 0]).all()
    assert shown[0].concepts == () or shown[0].concepts[0] in [
        features.concepts[it] for it in features.top_concepts[0]
    ]
    with pytest.raises(VidenceError, match="no searchable video"):
        samples.features(where=Filter(tags={"no": "such"}))


def test_an_event_is_scored_by_its_labels_without_its_own_examples(samples, vidence, tmp_path):
    samples.save_event("my circle", "a red circle", unlike="car.mp4")
    (tmp_path / "labels.csv").write_text(
        "video,label\nshapes.mp4,yes\nbunny.mp4,yes\ncar.mp4,no\nbikes.mp4,no\n"
    )
    assert samples.import_labels("my circle", tmp_path / "labels.csv").negatives == 2
    result = tuning.evaluate(samples, *tuning.event_task(samples, ["my circle"]), judged_only=True)
    [ranked] = result.rankings[""].values()
    assert len(ranked) == 3 and samples.get("car.mp4").video_id not in ranked
    [half] = (it for it in result.by_threshold() if it.threshold == 0.5)
    assert (half.matches, half.precision, half.recall) == (1, 1, 0.5)

    methods = ["--method=auto", "--method=best-frame"]
    printed = vidence("eval", "--event=my circle", *methods, "--after=2020", "--json", "--plots", tmp_path)
    last = json.loads(printed.stdout.splitlines()[-1])
    assert (last["method"], last["baseline"], last["AP"], last["p_value"]) == ("best-frame", "auto", 1, 1)
    assert last["thresholds"][9]["recall"] == 1
    assert (tmp_path / "by-threshold.png").stat().st_size


def test_a_topic_is_not_credited_with_finding_its_examples(samples):
    task = [Topic("1", examples=("bunny.mp4@1",))], {"1": {"bunny.mp4": 1, "car.mp4": 1}}
    assert tuning.evaluate(samples, *task).judgments == {"1": {"car.mp4": 1}}
    assert next(iter(tuning.evaluate(samples, *task, keep_examples=True).rankings[""]["1"])) == "bunny.mp4"


def test_the_paired_tests_agree_with_counting_every_swap():
    ours, theirs = np.random.default_rng(0).random((2, 8))
    sums = [abs(np.dot(signs, ours - theirs)) for signs in itertools.product((1, -1), repeat=8)]
    assert significance.over_topics(ours, theirs) == pytest.approx(np.mean(np.array(sums) >= sums[0] - 1e-12))
    names = list(map(str, range(40)))
    assert significance.over_videos(names, names[::-1], set(names[:15])) < 0.001
    assert significance.over_videos(names, [names[1], names[0], *names[2:]], set(names[::2])) > 0.4
