import pytest

from vidence.client.tasks import read_qrels, read_topics
from vidence.common.errors import InvalidInput


@pytest.mark.parametrize(("asked", "judged"), [("caf\u00e9", "cafe\u0301"), ("cafe\u0301", "caf\u00e9")])
def test_a_topic_finds_its_judgments_however_its_accents_are_stored(tmp_path, asked, judged):
    (tmp_path / "topics").write_text(f'{{"id": "{asked}", "text": "coffee"}}', "utf-8")
    (tmp_path / "qrels").write_text(f"{judged} 0 cup.mp4 1", "utf-8")
    (topic,) = read_topics(tmp_path / "topics")
    assert read_qrels(tmp_path / "qrels")[topic.id] == {"cup.mp4": 1}


def test_a_field_that_should_be_a_list_is_named(tmp_path):
    (tmp_path / "topics").write_text('{"id": "1", "text": "a dog", "negatives": "cat.mp4"}')
    with pytest.raises(InvalidInput, match='list of names as "negatives"'):
        read_topics(tmp_path / "topics")
