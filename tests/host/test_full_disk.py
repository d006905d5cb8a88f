"""A library on a small disk of the test's own, which is filled to the last byte before each command."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from vidence.client import Client, VidenceError

ON_SMALL_DISK = [
    "unshare",
    "--map-root-user",
    "--mount",
    "sh",
    "-c",
    'mount -t tmpfs -o size=32m none "$0" && exec "$@"',
]


def use_full_disk(disk, samples, backup):
    library = shutil.copytree(samples, disk / "library")

    def on_full_disk():
        with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
            while True:
                filler.write(bytes(2**16))
        assert shutil.disk_usage(disk).free == 0
        return Client(library)

    with on_full_disk() as client:
        assert client.search("a cartoon rabbit")[0].name == "bunny.mp4"
        with pytest.raises(VidenceError, match="No space left"):
            client.upload(client.get("car.mp4").path, video_id="more")
    with on_full_disk() as client:
        assert len(list(client.videos())) == 4
        client.backup(backup)
    with on_full_disk() as client:
        assert client.remove("bunny.mp4") == 1
    with on_full_disk() as client:
        assert len(client.search("a cartoon rabbit")) == 3


def test_on_a_full_disk_one_can_search_list_back_up_and_remove(indexed_samples, client, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    if not shutil.which("unshare") or subprocess.run([*ON_SMALL_DISK, disk, "true"]).returncode:
        pytest.skip("this needs Linux's mount namespaces")
    command = [*ON_SMALL_DISK, disk, sys.executable, __file__, disk, indexed_samples, tmp_path / "backup.zip"]
    subprocess.run(command, env=os.environ | {"TMPDIR": str(disk)}, check=True)
    assert client.restore(tmp_path / "backup.zip") == 4


if __name__ == "__main__":
    use_full_disk(*map(Path, sys.argv[1:]))
