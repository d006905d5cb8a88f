from tests import media
from vidence.encoder import service
from vidence.encoder.encode import encode
from vidence.gateway.search.excerpts import one_microshot


def test_a_video_keeps_its_frames_when_its_content_is_indexed_again_with_others(
    client, tmp_path, monkeypatch
):
    path = media.write_video(tmp_path / "a.mp4", [(media.pattern(0), 2), (media.shape("red"), 2)])
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(service, "encode", lambda *given: one_microshot(encode(*given), 0))
        client.upload(path, video_id="earlier", wait=True)
    client.upload(path, video_id="later", wait=True)
    assert [len(client.microshots(it)) for it in ("earlier", "later")] == [1, 2]
    client.reindex()
    assert [len(client.microshots(it)) for it in ("earlier", "later")] == [1, 2]
