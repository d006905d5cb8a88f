import base64

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import media
from vidence.client import Client
from vidence.gateway.quiz import rules

QRELS = "cars 0 car.mp4 1\ncars 0 bikes.mp4 0\ncars 0 gone.mp4 0\ntoons 0 bunny.mp4 1\ntoons 0 shapes.mp4 0\n"


@pytest.fixture
def event(served):
    served.call("SaveEvent", event={"name": "cars", "text": "a man in a car"})
    yield "cars"
    served.call("DeleteEvent", name="cars")


def import_labels(served, text, status=200, **request):
    content = base64.b64encode(text.encode()).decode()
    return served.call("ImportLabels", status, event="cars", name="labels", content=content, **request)


def start(served, **request):
    """The round, and how to address its question about each video."""
    round_ = served.call("StartRound", event="cars", **request)["round"]
    names = {video["duration_seconds"]: video["name"] for video in served.call("ListVideos")["videos"]}
    return round_, {
        names[question["duration_seconds"]]: {"round_id": round_["round_id"], "question": question["number"]}
        for question in round_["questions"]
    }


def play(served, question, reveals, answer):
    for microshot in reveals:
        served.call("RevealMicroshot", **question, microshot=microshot)
    return served.call("AnswerQuestion", **question, shows_event=answer)["question"]


def test_the_server_keeps_the_answers_and_counts_the_reveals(served, event):
    import_labels(served, QRELS)
    round_, asked = start(served)
    assert (round_["kind"], set(asked)) == ("ROUND_KIND_SCORED", {"car.mp4", "bikes.mp4"})
    assert served.media("GetRevealed", **asked["bikes.mp4"], microshot=0).status_code == 412
    assert "Reveal a microshot" in served.error("AnswerQuestion", 412, **asked["car.mp4"], shows_event=True)
    assert "microshot is 99" in served.error("RevealMicroshot", 400, **asked["car.mp4"], microshot=99)

    right = play(served, asked["bikes.mp4"], [1, 0, 1], False)
    wrong = play(served, asked["car.mp4"], [0], False)
    assert (right["reveals"], right["points"], wrong["points"]) == ([1, 0], 80, 90)
    for question in served.call("GetRound", round_id=round_["round_id"])["round"]["questions"]:
        assert question["outcome"] == "OUTCOME_UNSPECIFIED" and "video" not in question

    result = served.call("FinishRound", round_id=round_["round_id"])["round"]
    assert (result["score"], result["accuracy"]) == (80, 0.5)
    assert "finished" in served.error("AnswerQuestion", 412, **asked["car.mp4"], shows_event=True)
    assert served.call("GetEvidenceReport", event=event)["reveals"] == [
        {"outcome": "OUTCOME_REJECTED", "answers": [0, 1]},
        {"outcome": "OUTCOME_MISSED", "answers": [1]},
    ]

    for _ in range(2):
        served.call("SubmitRound", round_id=round_["round_id"])
    saved = served.call("GetEvent", name=event)["event"]
    assert not saved["like"] and [mark["name"] for mark in saved["unlike"]] == ["bikes.mp4"] * 2
    assert saved["unlike"][0]["start_seconds"] > saved["unlike"][1]["start_seconds"]


def test_with_no_labels_the_answers_teach_the_event(served, event):
    assert "import labels" in served.error("StartRound", 412, event=event, kind="ROUND_KIND_SCORED")
    round_, asked = start(served, filter={"max_duration_seconds": 15})
    assert (round_["kind"], set(asked)) == ("ROUND_KIND_TEACHING", {"car.mp4", "bikes.mp4", "bunny.mp4"})
    play(served, asked["car.mp4"], [0], True)
    play(served, asked["bunny.mp4"], [0], False)
    served.call("SubmitRound", round_id=round_["round_id"])

    report = served.call("GetEvidenceReport", event=event)
    assert [evidence["video"]["name"] for evidence in report["evidence"]] == ["car.mp4"]
    assert set(start(served, kind="ROUND_KIND_TEACHING")[1]) == {"shapes.mp4"}
    assert set(start(served)[1]) == {"car.mp4", "bunny.mp4"}  # its judgments now score it


def test_an_answer_is_taught_although_its_video_was_marked_meanwhile(served, event):
    round_, asked = start(served)
    marks = [{"video": "shapes.mp4", "start_seconds": 19}, {"video": "bunny.mp4", "start_seconds": 4}]
    served.call("EditEvent", name=event, like=marks)
    play(served, asked["shapes.mp4"], [0], True)
    assert served.call("RevealMicroshot", **asked["shapes.mp4"], microshot=1)["question"]["shows_event"]
    play(served, asked["bunny.mp4"], [0], False)
    assert [it["round_id"] for it in served.call("ListOpenRounds")["rounds"]] == [round_["round_id"]]

    served.call("FinishRound", round_id=round_["round_id"])
    assert not served.call("GetEvidenceReport", event=event)["reveals"]  # nothing is taught yet
    assert "finished" in served.error("DiscardRound", 412, round_id=round_["round_id"])
    served.call("SubmitRound", round_id=round_["round_id"])
    saved = served.call("GetEvent", name=event)["event"]
    assert [[it["name"] for it in saved[side]] for side in ("like", "unlike")] == [
        ["shapes.mp4"] * 3,
        ["bunny.mp4"],
    ]
    assert len(served.call("GetEvidenceReport", event=event)["reveals"]) == 2
    assert not served.call("ListOpenRounds", event=event)["rounds"]


def test_labels_are_merged_only_on_request(served, event):
    def known():
        report = served.call("GetEvidenceReport", event=event)
        return report["labelled_positives"], report["labelled_negatives"]

    import_labels(served, QRELS)
    assert import_labels(served, "video,label\nbunny.mp4,no\nbikes.mp4,yes", merge=True)["changed"] == 1
    assert known() == (2, 1)
    import_labels(served, "video,label\nbunny.mp4,no")
    assert known() == (0, 1)


@pytest.mark.parametrize(
    ("text", "request_", "expected"),
    [
        (QRELS, {}, (1, 1, 1)),
        (QRELS, {"topic": "toons"}, (1, 1, 0)),
        ("\ufeffFile name;Note;Label\r\ncar.mp4;a;TRUE\r\nbikes.mp4;;Yes\r\nbunny.mp4;b;\r\n", {}, (2, 0, 0)),
    ],
)
def test_labels_are_read_from_qrels_and_spreadsheets(served, event, text, request_, expected):
    assert (
        tuple(map(import_labels(served, text, **request_).get, ["positives", "negatives", "unmatched"]))
        == expected
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header row"),
        ("video,label\ncar.mp4,perhaps", "Line 2 of labels"),
        ("video,label\ncar.mp4,yes\ncar.mp4,no", "contradicts"),
        ("video,label\ngone.mp4,yes", "no video of this library"),
        ("a 0 car.mp4 1\nb 0 car.mp4 0", "choose one of a, b"),
    ],
)
def test_bad_labels_are_refused_and_the_earlier_ones_kept(served, event, text, message):
    import_labels(served, QRELS)
    assert message in import_labels(served, text, 400)["error"]["message"]
    assert served.call("GetEvidenceReport", event=event)["labelled_positives"] == 1


def test_a_round_holds_only_what_its_player_may_see(serving, sample_library):
    confined = [{"token": "acme", "tag": "customer=acme", "write": True}]
    owner, acme = ({"authorization": f"Bearer {token}"} for token in ("owner", "acme"))
    served = serving(write_token=["owner"], confined_tokens=confined)
    served.call("TagVideos", 200, owner, selection={"videos": ["car.mp4"]}, set_tags={"customer": "acme"})
    rounds = []
    for who in (owner, acme):
        served.call("SaveEvent", 200, who, event={"name": "cars", "text": "a car"})
        rounds.append(served.call("StartRound", 200, who, event="cars")["round"])
    assert [len(round_["questions"]) for round_ in rounds] == [4, 1]
    served.call("RevealMicroshot", 200, owner, round_id=rounds[0]["round_id"])
    assert [len(served.call("ListOpenRounds", 200, who)["rounds"]) for who in (owner, acme)] == [1, 0]
    served.call("DiscardRound", 404, acme, round_id=rounds[0]["round_id"])
    served.call("GetRound", 404, acme, round_id=rounds[0]["round_id"])
    served.call("DeleteVideos", 200, owner, selection={"videos": ["car.mp4"]})
    assert not served.call("SubmitRound", 200, acme, round_id=rounds[1]["round_id"])["round"]["questions"]


def test_a_round_passes_over_a_video_that_cannot_be_repaired(serving, library, tmp_path):
    with Client(library) as client:
        for path in media.write_patterns(tmp_path, 3):
            client.index(path)
        client.save_event("cars", like=tmp_path.glob("*[01].mp4"), unlike=path)
        next(library.glob(f"blobs/records/{client.get(path).content_hash}/microshots*")).unlink()
        path.unlink()
        client.doctor()
    served = serving()
    assert len(served.call("StartRound", event="cars")["round"]["questions"]) == 2


def test_offers_go_deeper_only_while_yeses_outnumber_noes():
    strides = [rules.teaching_stride(*answers) for answers in [(1, 0), (5, 30), (11, 0), (900, 0)]]
    assert strides == [1, 1, 4, 64]


@given(st.lists(st.floats(0, 5), min_size=1, max_size=60), st.data())
def test_the_offered_microshots_span_the_video_and_hold_its_evidence(interestingness, data):
    starts = 2.0 * np.arange(len(interestingness))
    evidence = data.draw(st.integers(0, len(starts) - 1))
    spans = np.stack([starts, starts + 1], axis=1)
    offered = rules.offered_microshots(spans, np.array(interestingness), [starts[evidence] + 0.5])
    assert evidence in offered and len(offered) == min(len(starts), rules.MICROSHOTS_OFFERED)
    assert np.diff([-1, *offered, len(starts)]).min() > 0
    assert np.diff([-1, *offered, len(starts)]).max() <= 2 * np.ceil(len(starts) / rules.MICROSHOTS_OFFERED)


def test_a_round_and_its_labels_go_by_the_customers_own_ids(serving, tmp_path):
    confined = [{"token": it, "tag": f"customer={it}", "write": True} for it in ("acme", "zenith")]
    served = serving(confined_tokens=confined)
    for customer, path in zip(("acme", "zenith"), media.write_patterns(tmp_path, 2), strict=True):
        served.client(customer).upload(path, video_id="door", wait=True)
    served.http.headers["authorization"] = "Bearer zenith"
    served.call("SaveEvent", event={"name": "cars", "text": "a pattern"})
    round_, asked = start(served)
    play(served, asked[path.name], [0], True)
    [question] = served.call("FinishRound", round_id=round_["round_id"])["round"]["questions"]
    assert (question["video"]["video_id"], question["video"]["name"]) == ("door", path.name)
    assert import_labels(served, "id,label\ndoor,yes\n")["positives"] == 1
