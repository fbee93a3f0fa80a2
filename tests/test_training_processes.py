"""Two real processes, joined over loopback."""

import pytest
import torch

from unmask.cli.compose import compose_config
from unmask.cli.train import build, plain
from unmask.jobs.train import build_trainer

TASKS = ["coarse", "gan", "identity", "segmenter", "detector", "eum", "prior", "prior-64", "lpd"]
WITHOUT_BATCH_STATISTICS = ["coarse", "gan", "prior", "prior-64"]

RANK = """
import sys, torch
from unmask.cli.compose import compose_config
from unmask.cli.train import build, plain
from unmask.io.ownership import claim
from unmask.jobs.train import build_trainer
from unmask.parallel import Shards

shards = Shards()
for name in sys.argv[1].split(","):
    cfg = compose_config("train", [f"experiment={name}-smoke", f"output={name}", *sys.argv[2:]])
    trainer = build_trainer(plain(cfg), build)
    for discriminator in trainer.task.discriminators():
        discriminator.eval()
    weights = lambda: torch.cat([parameter.detach().flatten() for parameter in trainer.task.parameters()])
    history = [weights()]
    trainer.step(trainer.batches())
    history.append(weights())
    with claim(trainer.output, "train") as output:
        trainer.run(output.start)
    torch.save([*history, weights()], f"{name}-{shards.rank}.pt")
"""


@pytest.fixture(scope="module")
def settings(face_tree):
    # Muon magnifies rounding in the directions that have no gradient, which would hide the comparison.
    return [
        f"data.root={face_tree}",
        f"data.cache_dir={face_tree.parent}",
        "trainer.precision='no'",
        "trainer.muon=false",
    ]


@pytest.fixture(scope="module")
def ranks(tmp_path_factory, two_processes, settings):
    """For each task and rank, the weights at the start, after one step and at the end."""
    folder = tmp_path_factory.mktemp("ranks")
    (folder / "rank.py").write_text(RANK)
    two_processes("rank.py", ",".join(TASKS), *settings, cwd=folder)
    return {name: [torch.load(folder / f"{name}-{rank}.pt") for rank in (0, 1)] for name in TASKS}


@pytest.mark.parametrize("name", TASKS)
def test_the_ranks_weights_move_and_stay_equal(ranks, name):
    first, second = ranks[name]
    assert all(map(torch.equal, first, second, strict=False)) and not torch.equal(first[1], first[2])


@pytest.mark.parametrize("name", WITHOUT_BATCH_STATISTICS)
@pytest.mark.parametrize("accumulate", [1, 2])
def test_a_step_equals_one_process_on_the_joined_batch(ranks, settings, tmp_path, name, accumulate):
    arguments = [f"experiment={name}-smoke", f"output={tmp_path}", f"trainer.accumulate={accumulate}", *settings]
    trainer = build_trainer(plain(compose_config("train", arguments)), build)
    for discriminator in trainer.task.discriminators():
        discriminator.eval()  # spectral norms refine their estimates on every pass, and accumulating makes more passes
    trainer.step(trainer.batches())
    start, stepped, _ = ranks[name][0]
    alone = torch.cat([parameter.detach().flatten() for parameter in trainer.task.parameters()])
    assert (alone - stepped).norm() < 0.005 * (stepped - start).norm()


def test_the_command_trains_and_resumes_in_two_processes(two_processes, settings, tmp_path):
    command = ["-m", "unmask", "train", "experiment=gan-smoke", "trainer.accumulate=2", *settings]
    two_processes(*command, "trainer.stop_after=2", cwd=tmp_path)
    (output,) = (tmp_path / "outputs").iterdir()
    first, second = two_processes(*command, f"output={output}", "resume=true", cwd=tmp_path)
    assert first.stdout.startswith("Step 4") and not second.stdout
