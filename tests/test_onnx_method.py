"""ONNX inpainters, on stand-ins for published ones."""

import json
from pathlib import Path

import pytest
import torch

from unmask import Unmasker, UnmaskError
from unmask.cli import main
from unmask.inpainters import load_inpainter
from unmask.io.images import read_pixels, write_png

pytest.importorskip("onnxruntime")
parser = pytest.importorskip("onnx.parser")

# The names, types, shapes and ranges of Carve/LaMa-ONNX. Its fill is the picture upside down, plus what the hole held.
LAMA = """
lama (float[batch,3,512,512] image, float[batch,1,512,512] mask) => (float[batch,3,512,512] output)
<int64[1] back = {-1}, int64[1] end = {-9999}, int64[1] rows = {2}, float levels = {255}> {
    flipped = Slice(image, back, end, rows, back)
    fill = Mul(flipped, mask)
    whole = Add(image, fill)
    output = Mul(whole, levels)
}"""
# Bytes at any size, with the mask first and black on the hole, which it leaves black.
BYTES = """
bytes (uint8[1,1,h,w] keep, uint8[1,3,h,w] photo) => (uint8[1,3,h,w] result) { result = Min(photo, keep) }"""
ONE_INPUT = "one (float[1,4,64,64] x) => (float[1,4,64,64] y) { y = Identity(x) }"
WRONG_OUTPUT = "wrong (float[1,3,64,64] x, float[1,1,64,64] m) => (float[1,1,64,64] y) { y = Identity(m) }"


@pytest.fixture
def save(tmp_path):
    def saved(graph):
        model = parser.parse_model('<ir_version: 8, opset_import: ["" : 17]>' + graph)
        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        return str(tmp_path / "model.onnx")

    return saved


def run(inpainter):
    size = inpainter.size
    images, holes = torch.rand(2, 3, size, size) * 2 - 1, torch.zeros(2, 1, size, size)
    holes[..., -size // 4 :, 8:-8] = 1
    return images, holes > 0, inpainter(images * (1 - holes), holes, [0, 0])


def test_the_lama_config_names_the_hubs_file_and_keeps_its_conventions(save, monkeypatch):
    asked = []
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *names: asked.append(names) or save(LAMA))
    images, holes, fills = run(load_inpainter("lama-onnx"))
    assert asked == [("Carve/LaMa-ONNX", "lama_fp32.onnx")]
    torch.testing.assert_close(fills, torch.where(holes, images.flip(2), images))


def test_another_model_takes_other_ranges_types_and_sizes(save):
    ranges = {"image_range": [0, 255], "mask_range": [255, 0], "output_range": [0, 255]}
    images, holes, fills = run(load_inpainter("onnx", path=save(BYTES), size=40, **ranges))
    assert torch.equal(fills, torch.where(holes, -1, images))


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (LAMA, {}, "output_range"),
        (BYTES, {"size": 40, "image_range": [0, 255], "mask_range": [0, 255], "output_range": [0, 255]}, "mask_range"),
        (LAMA, {"size": 256}, "method.size"),
        (BYTES, {}, "method.size"),
        (LAMA, {"image_range": 255}, "two different numbers"),
        (ONE_INPUT, {}, "mask"),
        (WRONG_OUTPUT, {}, "gives the shape"),
        (LAMA, {"path": None}, "method.path"),
        (LAMA, {"path": __file__}, "cannot load"),
    ],
    ids=range(9),
)
def test_a_model_that_does_not_fit_its_settings_is_refused(save, graph, options, message):
    with pytest.raises(UnmaskError, match=message):
        run(load_inpainter("onnx", **{"path": save(graph)} | options))


def test_it_unmasks_from_the_command_line_and_from_python(save, tmp_path, monkeypatch, masked):
    monkeypatch.chdir(tmp_path)
    write_png(Path("a.png"), masked[0].pixels)
    assert main(["sample", "input=a.png", "method=lama-onnx", f"method.path={save(LAMA)}", "output=out"]) == 0
    assert json.loads(Path("out/results.jsonl").read_text())["status"] == "ok"
    unmasker = Unmasker.from_pretrained(method="lama-onnx", path="model.onnx")
    result = unmasker(masked[0].pixels).photo.pixels
    assert all(
        (x != masked[0].pixels).any(2)[masked[0].hole].mean() > 0.9 for x in (result, read_pixels("out/images/a.png"))
    )
    assert unmasker.weights_sum != load_inpainter("onnx", path=save(BYTES), size=64).weights_sum()
    with pytest.raises(UnmaskError, match="cannot be saved"):
        unmasker.save_pretrained("saved")
