"""benchmarks/leaderboard.py gives every recipe the same CPU time."""

import runpy
import time
from pathlib import Path

from unmask.cli.compose import compose_config
from unmask.io.trained import training_minutes
from unmask.training.loop import Trainer

LEADERBOARD = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/leaderboard.py"))


def test_every_recipe_starts_from_scratch():
    for name in LEADERBOARD["RECIPES"]:
        config = compose_config("train", [f"experiment={name}", *LEADERBOARD["SCHEDULE"]])
        assert config.init is None and config.backbone is None


def test_the_schedule_follows_the_cpu_clock(tmp_path, monkeypatch, face_tree):
    step, used = Trainer.step, [0]

    def costly(self, batches):
        used[0] += 20
        return step(self, batches)

    monkeypatch.setattr(Trainer, "step", costly)
    monkeypatch.setattr(time, "process_time", lambda: used[0])
    settings = [f"data.root={face_tree}", f"data.cache_dir={face_tree.parent}", f"output={tmp_path}"]
    assert LEADERBOARD["train_on_cpu_time"](["experiment=glcic-smoke", "trainer.minutes=1", *settings]) == 0
    assert used == [60] and training_minutes(tmp_path) == 1
