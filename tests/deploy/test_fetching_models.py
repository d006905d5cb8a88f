"""`make check-install` indexes and searches with a fetched folder. Here the slow build is left out."""

import shutil

from vidence.cli.fetch_command import BuiltInModel, WeightBits, fetch_models
from vidence.common.settings import Settings
from vidence.detector import clap, model, siglip, whisper
from vidence.detector.sessions import exact_weight_bits
from vidence.detector.siglip import build


def test_the_folder_serves_either_model_on_any_cpu_and_nothing_is_built_twice(tmp_path, monkeypatch):
    real, built = model.built_folder(Settings().model_cache, exact_weight_bits()), []

    def build_without_weights(checkpoint, folder, weight_bits):
        built.append((checkpoint, weight_bits))
        for name in ("manifest.json", "image.onnx", "text.onnx"):
            shutil.copy(real / name, folder)

    monkeypatch.setattr(build, "build", build_without_weights)
    monkeypatch.setenv("VIDENCE_MODEL_CACHE", str(tmp_path / "cache"))
    fetch_models(model=[BuiltInModel.SIGLIP2])
    assert built == [(siglip.DEFAULT, bits) for bits in (7, 8, 32)]

    fetch_models(tmp_path / "stick", model=[BuiltInModel.SIGLIP2, BuiltInModel.SIGLIP])
    carried = (tmp_path / "stick").rename(tmp_path / "carried")
    for checkpoint in siglip.CHECKPOINTS.values():
        for bits in (7, 8, 32):
            assert (model.built_folder(carried, bits, checkpoint) / "regions.onnx").exists()
    assert built[3:] == [(siglip.FIRST, bits) for bits in (7, 8, 32)]


def test_by_default_the_models_of_all_tracks_are_fetched(tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    for name in (whisper.FOLDER, clap.FOLDER, model.folder_name(siglip.DEFAULT, 7)):
        (cache / name).mkdir(parents=True)
        (cache / name / "regions.onnx").touch()
    monkeypatch.setenv("VIDENCE_MODEL_CACHE", str(cache))
    fetch_models(tmp_path / "stick", bits=[WeightBits.SEVEN])
    assert {it.name for it in (tmp_path / "stick").glob("*/")} == {it.name for it in cache.iterdir()}
