"""`make check-install` indexes and searches with a fetched folder. Here the slow build is left out."""

import shutil

from vidence.cli.fetch_command import BuiltInModel, fetch_models
from vidence.common.settings import Settings
from vidence.detector import model, siglip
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
    fetch_models()
    assert built == [(siglip.DEFAULT, bits) for bits in (7, 8, 32)]

    fetch_models(tmp_path / "stick", model=list(BuiltInModel))
    carried = (tmp_path / "stick").rename(tmp_path / "carried")
    for checkpoint in siglip.CHECKPOINTS.values():
        for bits in (7, 8, 32):
            assert (model.built_folder(carried, bits, checkpoint) / "regions.onnx").exists()
    assert built[3:] == [(siglip.FIRST, bits) for bits in (7, 8, 32)]
