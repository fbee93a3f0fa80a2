import numpy as np
import pytest
import torch
from torch import nn

from data_synth.landmarks import five_points
from unmask.conventions import to_pixels, to_signed
from unmask.errors import UnmaskError
from unmask.io.extras import package_folder
from unmask.networks.eum import EUM
from unmask.recognition import classical, recognizers
from unmask.recognition.bag_of_features import hariri
from unmask.recognition.interface import align
from unmask.training.data.worn_holes import WornHoles
from unmask.training.losses.fill import Fill
from unmask.training.losses.identity import Identity
from unmask.training.tasks.eum import contrastive_loss, self_restrained_triplet


def test_dlibs_network_in_pytorch_agrees_with_dlib(faces):
    dlib, ours = pytest.importorskip("dlib"), recognizers.dlib("cpu")
    weights = package_folder("face_recognition_models") / "models/dlib_face_recognition_resnet_model_v1.dat"
    crops = [ours.chip(*face) for face in faces]
    expected = np.array(dlib.face_recognition_model_v1(str(weights)).compute_face_descriptor(crops))
    np.testing.assert_allclose(ours(crops), expected / np.linalg.norm(expected, axis=1, keepdims=True), atol=1e-5)


def test_the_identity_loss_sees_the_chip_that_the_evaluator_cuts(faces):
    pixels, landmarks = faces[0]
    points = torch.tensor(five_points(landmarks)[None]).float()
    sampled = align(to_signed(torch.tensor(pixels[None])), points, recognizers.dlib("cpu").targets, 150)
    assert np.abs(to_pixels(sampled)[0].astype(int) - recognizers.dlib().chip(pixels, landmarks)).mean() < 0.5


def test_the_identity_loss_is_the_mean_over_its_recognisers_and_leaves_them_frozen(faces):
    truth = to_signed(torch.tensor(np.stack([x[:200, :200] for x, _ in faces])))
    batch = {"points": torch.tensor(np.stack([five_points(x) for _, x in faces])).float()}
    result = truth.flip(0).requires_grad_()
    layers = nn.Sequential(nn.BatchNorm2d(3), nn.AdaptiveAvgPool2d(4), nn.Flatten())
    own, fill = recognizers.module(layers, size=32, device="cpu"), Fill(truth, result, None, batch)
    both = Identity(["dlib", own]).train()
    loss = both(fill)
    assert loss.item() == pytest.approx((Identity()(fill) + Identity(own)(fill)).item() / 2) and loss > 0.1
    loss.backward()
    assert result.grad.any() and not layers[0].running_mean.any() and layers[0].weight.grad is None
    assert both(Fill(truth, truth, None, batch)) == pytest.approx(0, abs=1e-5)
    assert both.recognizer_names == {"dlib", "Sequential"}
    with pytest.raises(UnmaskError, match="mine gives no gradients"):
        Identity(recognizers.Recognizer(np.ravel, "mine"))


def test_worn_holes_are_grown_past_the_masks_outline(faces, monkeypatch):
    pixels, landmarks = faces[0]
    grown = WornHoles(0)(pixels.shape, landmarks, np.random.default_rng(0))
    monkeypatch.setattr("unmask.training.data.worn_holes.predicted_hole", lambda *_: None)
    outline = WornHoles(0)(pixels.shape, landmarks, np.random.default_rng(0))
    assert grown[outline].all() and 1.05 < grown.sum() / outline.sum() < 1.7


@pytest.mark.parametrize("factored", [False, True])
def test_edgeface_opens_as_its_authors_save_it(tmp_path, faces, factored):
    original = recognizers.scratch("edgenext_xx_small", 512, 112, "cpu")
    state = {f"model.{key}": value for key, value in original.network.state_dict().items()}
    for name, layer in original.network.named_modules():
        if factored and isinstance(layer, nn.Linear):
            factors = torch.linalg.qr(state.pop(f"model.{name}.weight"))
            state[f"model.{name}.linear2.weight"], state[f"model.{name}.linear1.weight"] = factors
            state[f"model.{name}.linear2.bias"] = state.pop(f"model.{name}.bias")
    torch.save(state, tmp_path / "edgeface.pt")
    chips = [original.chip(*face) for face in faces]
    np.testing.assert_allclose(recognizers.edgeface(str(tmp_path / "edgeface.pt"))(chips), original(chips), atol=1e-4)


def test_edgeface_tells_people_apart(shared_weights, faces, masked):
    recognizer = recognizers.edgeface(str(shared_weights / "edgeface_xxs.safetensors"))
    bare = recognizer([recognizer.chip(*face) for face in faces])
    probes = recognizer([recognizer.chip(x.pixels, face[1]) for x, face in zip(masked, faces, strict=True)])
    assert ((probes @ bare.T > 0.3) == np.eye(2)).all()


def test_weights_that_are_missing_foreign_or_code_are_named(tmp_path):
    torch.save({"weight": torch.ones(1)}, tmp_path / "other.pt")
    torch.save(nn.Linear(1, 1), tmp_path / "whole.pt")
    for name, message in (("none.pt", "cannot read"), ("whole.pt", "cannot read"), ("other.pt", "not an EdgeFace")):
        with pytest.raises(UnmaskError, match=message):
            recognizers.edgeface(str(tmp_path / name))
    with pytest.raises(UnmaskError, match="does not fit"):
        recognizers.module(nn.Linear(2, 2), str(tmp_path / "other.pt"))


def test_hariris_histogram_sees_only_the_upper_face_and_not_where_a_feature_lies(faces):
    recognizer = hariri(nn.AvgPool2d(8), faces, 0.7, device="cpu")
    chip, other = (recognizer.chip(*face) for face in faces)
    cut = recognizer.row_below_eyes(0.7)
    found = recognizer([chip, np.vstack([chip[:cut], other[cut:]]), chip[:, ::-1], other])
    np.testing.assert_allclose(found[1:3], found[[0, 0]], atol=1e-3)
    assert found.shape == (4, 60) and found[0] @ found[3] < 0.99


@pytest.mark.parametrize(("shape", "axes"), [([1, 3, 8, 8], [2, 3]), (["N", 8, 8, 3], [1, 2])])
def test_an_onnx_model_gets_the_preprocessing_of_its_config(tmp_path, shape, axes):
    pytest.importorskip("onnxruntime")
    from onnx import TensorProto, helper, save

    ends = [[helper.make_tensor_value_info(x, TensorProto.FLOAT, sides)] for x, sides in (("x", shape), ("y", None))]
    graph = helper.make_graph([helper.make_node("ReduceMean", ["x"], ["y"], axes=axes)], "mean colour", *ends)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), tmp_path / "m.onnx")
    recognizer = recognizers.onnx(str(tmp_path / "m.onnx"), "mean", 8, mean=[10, 20, 30], std=[1, 2, 1], bgr=True)
    np.testing.assert_allclose(
        recognizer([np.full((8, 8, 3), (32, 24, 11), np.uint8)] * 2), [[1 / 3, 2 / 3, 2 / 3]] * 2, 1e-5
    )
    with pytest.raises(UnmaskError, match=r"recognizer\.size=112"):
        recognizers.onnx(str(tmp_path / "m.onnx"), "mean")


@pytest.mark.parametrize(
    ("steps", "dtype", "external"),
    [
        ([], "float32", False),
        ([], "float16", False),
        ([], "float32", True),
        ([("Sub", 127.5), ("Mul", 1 / 127.5)], "float32", False),
        ([("Sub", 127.5), ("Mul", 1 / 127.5)], "float32", True),
        ([("Identity",), ("Div", 127.5), ("Sub", 1)], "float32", False),
    ],
)
def test_an_onnx_model_is_normalised_once_however_it_was_exported(tmp_path, steps, dtype, external):
    recognizer = recognizers.onnx(onnx_model(tmp_path, steps, dtype, external), "mean", 8)
    chip = np.full((8, 8, 3), (153, 76, 179), np.uint8)  # (0.2, -0.4, 0.4) in [-1, 1]
    np.testing.assert_allclose(recognizer([chip]), [[1 / 3, -2 / 3, 2 / 3]], atol=0.005)


def test_an_onnx_model_of_unknown_range_asks_for_it(tmp_path):
    path = onnx_model(tmp_path, [("Sub", 0.5), ("Div", 0.5)])
    with pytest.raises(UnmaskError, match=r"recognizer\.mean="):
        recognizers.onnx(path, "mean", 8)
    chip = np.full((8, 8, 3), (153, 76, 179), np.uint8)
    found = recognizers.onnx(path, "mean", 8, mean=0, std=255)([chip])
    np.testing.assert_allclose(found, [[1 / 3, -2 / 3, 2 / 3]], atol=0.005)


def onnx_model(folder, steps, dtype="float32", external=False):
    """Arithmetic `steps`, then a convolution that averages each channel."""
    pytest.importorskip("onnxruntime")
    from onnx import helper, numpy_helper, save

    weights, nodes = [numpy_helper.from_array(np.full((3, 1, 8, 8), 1 / 64, dtype), "w")], []
    for i, (operation, *constant) in enumerate(steps):
        weights += [numpy_helper.from_array(np.array(value, dtype), f"c{i}") for value in constant]
        nodes.append(helper.make_node(operation, [f"x{i}", *(f"c{i}" for _ in constant)], [f"x{i + 1}"]))
    nodes.append(helper.make_node("Conv", [f"x{len(steps)}", "w"], ["y"], group=3))
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    ends = [[helper.make_tensor_value_info(x, kind, sides)] for x, sides in (("x0", ["N", 3, 8, 8]), ("y", None))]
    graph = helper.make_graph(nodes, "mean colour", *ends, weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    save(model, folder / "m.onnx", save_as_external_data=external, size_threshold=0)
    return str(folder / "m.onnx")


def test_a_function_that_is_missing_or_misbehaves_is_named():
    with pytest.raises(UnmaskError, match=r"cannot import numpy\.nothing"):
        recognizers.Recognizer("numpy.nothing", "mine")
    with pytest.raises(UnmaskError, match="mine gave NaN or the wrong shape"):
        recognizers.Recognizer("numpy.ravel", "mine")([np.zeros((112, 112, 3), np.uint8)])


def test_the_triplet_loss_stops_pushing_once_strangers_are_far_enough():
    positive, negative = torch.tensor([[1.0, 0]]), torch.tensor([[0.0, 1]])  # d3 is 2
    near, far = torch.tensor([[0.6, 0.8]]), torch.tensor([[0.6, -0.8]])  # d1 is 0.8; d2 is 0.4 and 3.6
    assert self_restrained_triplet(near, positive, negative, 2) == pytest.approx(0.8 - 0.4 + 2)
    assert self_restrained_triplet(far, positive, negative, 2) == pytest.approx(0.8 - 2 + 2)


def test_a_residual_eum_starts_as_no_change_and_the_contrastive_loss_is_a_softmax():
    faces = torch.eye(4)
    torch.testing.assert_close(EUM(4, "mine", residual=True)(faces), faces)
    assert contrastive_loss(faces, faces, 2) == pytest.approx(np.log(1 + 3 * np.exp(-2)), rel=1e-5)


def test_robust_pca_recovers_a_low_rank_matrix_from_gross_errors():
    rng = np.random.default_rng(0)
    low = rng.normal(size=(80, 3)) @ rng.normal(size=(3, 300))
    spoilt = low + 20 * (rng.random(low.shape) < 0.05) * rng.choice([-1, 1], low.shape)
    np.testing.assert_allclose(classical.low_rank_part(spoilt, 1e-7), low, atol=1e-3)


def test_knn_agrees_with_scikit_learn_and_the_swarm_finds_a_peak():
    from sklearn.neighbors import KNeighborsClassifier

    rng = np.random.default_rng(0)
    (known, probes), person = rng.normal(size=(2, 60, 5)), rng.integers(2, size=60)
    assert (classical.knn(probes, known, person, 5) == KNeighborsClassifier(5).fit(known, person).predict(probes)).all()
    np.testing.assert_allclose(classical.swarm(lambda x: -np.abs(x - (0.2, 0.7)).sum(), 2, rng), (0.2, 0.7), atol=0.02)


def test_the_swarm_never_sees_the_tested_faces(monkeypatch):
    rng, person, seen = np.random.default_rng(0), np.arange(24) // 4, []
    patterns = rng.integers(256, size=(6, 64, 64), dtype=np.uint8)
    monkeypatch.setattr(classical, "tune", lambda known, *_: (seen.append(len(known)) or slice(None), 1))
    found = classical.ablate(list(patterns[person]), person)
    assert (seen, found.tested, set(found.accuracy.values())) == ([18, 18], 6, {1})
