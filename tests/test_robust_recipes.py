"""The mask-robust recipes' parts. test_training.py runs each recipe, and test_gain.py scores one."""

import math
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from tests.test_training import assert_same_run, command, logged  # noqa: F401
from unmask.cli import main
from unmask.cli.compose import compose_config
from unmask.cli.train import build, plain
from unmask.conventions import to_signed
from unmask.errors import UnmaskError
from unmask.inpainters import Inpainter
from unmask.jobs.train import build_trainer
from unmask.networks.face_embedder import FaceEmbedder
from unmask.recognition import recognizers
from unmask.training.losses.margins import centre_ranking, cosines, margin_softmax, pair_relations, triplet_relations
from unmask.training.tasks.recognition import network

OWN = ["recognizer=module", "~recognizer.width", "recognizer.network={_target_: tests.test_robust_recipes.Tiny}"]


class Tiny(nn.Sequential):
    def __init__(self):
        layers = nn.Conv2d(3, 8, 8, 8), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(8 * 14 * 14, 16)
        super().__init__(*layers)


def test_the_margins_are_arcfaces_and_cosfaces():
    cosine, person = torch.tensor([[math.cos(0.7), 0.2]]), torch.tensor([0])
    for margins, right in (((0.5, 0), math.cos(1.2)), ((0, 0.35), math.cos(0.7) - 0.35)):
        expected = math.log1p(math.exp(8 * (0.2 - right)))
        assert margin_softmax(cosine, person, 8, *margins).item() == pytest.approx(expected, rel=1e-4)
    losses = [margin_softmax(torch.tensor([[x, 0]]), person, 8, 0.5) for x in np.linspace(-1, 1, 50, dtype="f")]
    assert (np.diff(losses) < 0).all()  # even past an angle of pi


def test_ranking_is_a_hinge_on_the_nearest_other_centre():
    cosine = torch.tensor([[0.6, 0.5, 0.1], [0.1, 0.0, 0.9]])
    assert centre_ranking(cosine, torch.tensor([0, 2]), 0.3).item() == pytest.approx(0.2 / 2)


def test_relations_are_those_of_a_triangle_wherever_it_lies():
    triangle = 7 * torch.tensor([[0.0, 0], [3, 0], [0, 4]]) + 2
    torch.testing.assert_close(pair_relations(triangle)[[0, 0, 1], [1, 2, 2]], torch.tensor([3, 4, 5]) / 4)
    torch.testing.assert_close(
        triplet_relations(triangle)[[0, 1, 2], [1, 0, 0], [2, 2, 1]], torch.tensor([0, 0.6, 0.8])
    )


def test_a_pretrained_recogniser_starts_unchanged_by_attention_and_is_stored_whole(faces, tmp_path):
    start = recognizers.dlib("cpu")
    chips = [start.chip(*face) for face in faces]
    expected, model = start(chips), network(start, attention=True)
    model.save_pretrained(tmp_path / "model")
    np.testing.assert_allclose(recognizers.trained(tmp_path / "model")(chips), expected, atol=2e-3)


def test_the_cut_hides_the_lower_face_and_the_latent_part_is_learnt():
    chips = torch.rand(1, 3, 112, 112).repeat(2, 1, 1, 1)
    chips[1, :, 77:] = 0
    torch.testing.assert_close(*network(recognizers.module(Tiny(), device="cpu"), cut=0.7)(chips))
    model = network(recognizers.module(Tiny(), device="cpu"), latent_part=True)
    whole, part = model(chips).unflatten(1, (2, 16)).unbind(1)
    assert cosines(part, part)[0, 1] > 0.999 > cosines(whole, whole)[0, 1]
    part[0, 0].backward()
    assert model.part.layers[-2].bias.grad[3] != 0


def trainer_for(arguments):
    return build_trainer(plain(compose_config("train", [*arguments[1:], "output=out"])), build)


def test_centres_start_at_their_people_and_training_lowers_the_loss(command):  # noqa: F811
    trainer = trainer_for(command("dcr", *OWN, "trainer.lr=0.003", "trainer.batch_size=8", "trainer.steps=99"))
    task, examples = trainer.task, trainer.training
    with torch.no_grad():
        bare = task.model.eval()(task.chips(*examples.bare(range(len(examples)), torch.device("cpu"))))
    assert (cosines(bare, task.people.weight[:, :16])[range(len(bare)), examples.person] > 0.5).all()
    batch = next(trainer.batches())
    # Only two people, since the tree's four have two faces between them.
    batch = {name: x[(batch["person"] < 2).nonzero()[:, 0].repeat(8)[:8]] for name, x in batch.items()}
    first, *_, last = (sum(trainer.step(iter([batch])).values()) for _ in range(60))
    assert last < first / 2


def test_the_ltm_student_sees_the_fill_and_nothing_of_the_mask(command):  # noqa: F811
    class White(Inpainter):
        def __call__(self, images, holes, seeds):
            return images + holes

    trainer = trainer_for(command("ltm", "examples.masked_fraction=1"))
    task, batch = trainer.task, next(trainer.batches())
    task.given, hole = White(), batch["hole"].movedim(1, 3)
    filled, inside = task.probes(batch), task.chips(batch["hole"].float(), batch["points"]).expand(-1, 3, -1, -1)
    torch.testing.assert_close(task.probes(batch | {"pixels": batch["pixels"].where(~hole, 7)}), filled)
    assert filled[inside > 0.99].mean() > 0.99
    torch.testing.assert_close(
        *(x[..., :25, :] for x in (filled, task.chips(to_signed(batch["bare"]), batch["points"])))
    )


def test_a_run_from_a_users_module_resumes_fine_tunes_and_never_names_code(command, capsys):  # noqa: F811
    assert main(command("mfcosface", *OWN, "output=unnamed")) == 2 and "layers=[" in capsys.readouterr().err
    arguments = command("mfcosface", *OWN, "task.model.layers=[2]")
    assert main([*arguments, "output=whole"]) == main([*arguments, "output=out", "trainer.stop_after=2"]) == 0
    assert main([*arguments, "output=out", "resume=true"]) == main([*arguments, "output=more", "init=out"]) == 0
    assert_same_run("out", "whole")
    assert "tests." not in Path("out/model/config.json").read_text()
    with pytest.raises(UnmaskError, match="recognizer=module"):
        recognizers.trained("out")
    assert recognizers.trained("out", base=recognizers.module(Tiny())).lineage == {"out", "Tiny"}


def test_a_teacher_must_be_trained_and_fit(command, capsys):  # noqa: F811
    for setting, message in (("teacher=${recognizer}", "trained teacher"), ("recognizer.width=64", "128 numbers")):
        assert main(command("maskinv", setting)) == 2 and message in capsys.readouterr().err


def test_a_stored_architecture_is_never_looked_up_elsewhere():
    with pytest.raises(UnmaskError, match="no architecture"):
        FaceEmbedder("local-dir:nowhere", 8, 112, F.one_hot(torch.arange(5) % 2).tolist())
