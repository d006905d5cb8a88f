"""`make check-install`: a wheel and the last commit each work outside the checkout, with an empty home."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from deploy.check_pins import UV
from deploy.demo import COMMAND, SAMPLE_QUERIES, sample_clips
from deploy.processes import ROOT
from tests import media
from tests.tracks import sounds
from vidence.detector.sessions import exact_weight_bits


def check(source: str, folder: Path, models: Path) -> None:
    home, venv = folder / "home", folder / "venv"
    home.mkdir(parents=True)
    subprocess.check_call([UV, "venv", "--quiet", "--no-project", "--python", sys.executable, venv])
    pins = ["--constraint", ROOT / "requirements.txt"]
    subprocess.check_call([UV, "pip", "install", "--quiet", "--python", venv, *pins, source], cwd=home)
    bare = {"PATH": os.defpath, "HOME": str(home), "VIDENCE_MODEL_CACHE": str(models), "HF_HUB_OFFLINE": "1"}

    def vidence(*arguments: str | Path) -> str:
        return subprocess.check_output([venv / "bin/vidence", *arguments], cwd=home, env=bare, text=True)

    clips, query = sample_clips()[1:], SAMPLE_QUERIES[1]
    alarm = sounds.write_film(home / "siren.mp4", [(media.pattern(0), 8)], sounds.siren(8))
    vidence("index", *clips, talk := sounds.write_talk(home / "talk.mp4"), alarm)
    asked = {"--said": ("good morning", talk), "--written": ("platform", talk), "--heard": ("a siren", alarm)}
    for option, (words, video) in asked.items():
        best = json.loads(vidence("search", option, words, "--json").splitlines()[0])
        if (best["name"], best["likely"]) != (video.name, True):
            sys.exit(f"Installed from {source}, {option} '{words}' finds {best['name']}.")
    best = json.loads(vidence("search", query, "--json").splitlines()[0])
    if best["name"] != clips[0].name:
        sys.exit(f"Installed from {source}, a search for '{query}' finds {best['name']}.")
    (home / "topics.jsonl").write_text(json.dumps({"id": "1", "text": query}))
    (home / "qrels").write_text(f"1 0 {clips[0].name} 1")
    scores = json.loads(vidence("eval", "topics.jsonl", "qrels", "--json").splitlines()[0])
    if scores["AP"] != 1:
        sys.exit(f"Installed from {source}, eval gives {scores}.")
    print(f"{source}: indexes and searches all four tracks, and evaluates.", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        subprocess.check_call([COMMAND, "fetch-models", scratch / "fetched", f"--bits={exact_weight_bits()}"])
        models = (scratch / "fetched").rename(scratch / "carried")
        subprocess.check_call([UV, "build", "--quiet", "--wheel", "--out-dir", scratch, ROOT])
        commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=ROOT, text=True).strip()
        check(str(next(scratch.glob("*.whl"))), scratch / "wheel", models)
        check(f"git+{ROOT.as_uri()}@{commit}", scratch / "git", models)


if __name__ == "__main__":
    main()
