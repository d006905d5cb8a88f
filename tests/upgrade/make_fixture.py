"""Makes library.tar.xz and backup.zip.xz with an earlier release.

python -m tests.upgrade.make_fixture THAT_RELEASE/.venv/bin/vidence EMPTY_FOLDER
"""

import lzma
import os
import subprocess
import sys
import tarfile
from pathlib import Path

from tests import media

HERE = Path(__file__).parent


def main(command, folder):
    def vidence(*arguments):
        environment = {"VIDENCE_LIBRARY": str(folder / "library"), "VIDENCE_REGIONS": "1"}
        subprocess.run([command, *map(str, arguments)], env=os.environ | environment, check=True)

    red, green, blue = (
        media.write_video(folder / f"{colour}.mp4", [(media.shape(colour), 2)], fps=5)
        for colour in ("red", "green", "blue")
    )
    vidence("index", red, green, "--tag", "kind=shape", "--descriptors")
    vidence("events", "save", "circles", "a blue circle", "--like", "red.mp4", "--unlike", "green.mp4")
    vidence("events", "save", "blue", "--like", blue)
    vidence("upload", blue, "--id", "blue")
    vidence("backup", folder / "backup.zip")
    (HERE / "backup.zip.xz").write_bytes(lzma.compress((folder / "backup.zip").read_bytes()))
    with tarfile.open(HERE / "library.tar.xz", "w:xz") as archive:
        archive.add(folder / "library", ".")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
