"""Every command under a kill, a full disk and other accidents. Training has its own, in test_training.py."""

import errno
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

from unmask.cli import main
from unmask.cli.compose import compose_config
from unmask.faces.finder import FaceAnalyser
from unmask.io.images import read_pixels, write_png
from unmask.io.stored import SHIPPED
from unmask.training.data.labelled_masks import label_photos
from unmask.training.tasks.segmentation import examples

COMMANDS = {
    "sample": ["input=masked", "batch_size=2"],
    "synth": ["input=bare", "batch_size=2"],
    "detect": ["input=masked", "batch_size=2"],
    "report": ["faces=bare", "methods=[flat,coarse]", "metrics=[psnr]"],
    "gain": ["data.root=bare", "methods=[]", "cache_dir=cache"],
    "fit_niqe": ["data.root=[bare,masked]"],
    "demo": [],
}
# Dies as a file is about to get its name, which is the worst moment.
KILLED = """
import os, pathlib, signal, sys
from unmask.cli import main
left, replace = [int(sys.argv[1])], pathlib.Path.replace
def dying(self, target):
    left[0] -= self.parent.name != ".unmask"
    return os.kill(os.getpid(), signal.SIGKILL) if left[0] == 0 else replace(self, target)
pathlib.Path.replace = dying
main(sys.argv[2:])
"""


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch, faces, masked):
    monkeypatch.chdir(tmp_path)
    for number in range(4):
        for folder, pixels in (("bare", faces[number % 2][0]), ("masked", masked[number % 2].pixels)):
            write_png(Path(f"{folder}/p{number % 2}/{number}.png"), pixels[number:])


def visible(folder):
    files = (x for x in Path(folder).rglob("[!.]*") if x.is_file() and x.parent.name != ".unmask")
    return {str(x.relative_to(folder)): x for x in files}


def assert_same_pictures(found, expected):
    for name, path in found.items():
        if path.suffix in (".png", ".jpg"):
            # Batches differ after resuming, and with them the rounding.
            assert np.abs(read_pixels(path).astype(int) - read_pixels(expected[name])).mean() < 0.5


@pytest.mark.parametrize("command", COMMANDS)
def test_a_kill_leaves_nothing_that_looks_whole_and_resume_finishes(command):
    arguments = [command, *COMMANDS[command]]
    assert main([*arguments, "output=whole"]) == 0
    whole = visible("whole")
    killed = subprocess.run([sys.executable, "-c", KILLED, str(len(whole) // 2 + 1), *arguments, "output=cut"])
    assert killed.returncode == -signal.SIGKILL
    assert set(visible("cut")) < set(whole) and not Path("cut/results.jsonl").exists()
    assert_same_pictures(visible("cut"), whole)
    assert main([*arguments, "output=cut", "resume=true"]) == 0
    assert set(visible("cut")) == set(whole)
    assert_same_pictures(visible("cut"), whole)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk_is_one_line_and_resume_finishes(command, monkeypatch, capsys):
    arguments, replace, written = [command, *COMMANDS[command], "output=out"], Path.replace, []

    def filling(self, target):
        if self.parent.name == ".unmask":
            return replace(self, target)
        if written:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        written.append(replace(self, target))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", filling)
        assert main(arguments) == 2
    assert "No space left" in capsys.readouterr().err and not list(Path("out").rglob(".partial-*"))
    assert main([*arguments, "resume=true"]) == 0


@pytest.mark.parametrize("command", COMMANDS)
def test_mistakes_are_refused_before_any_work(command, monkeypatch, capsys):
    arguments = [command, *COMMANDS[command]]
    assert main([*arguments, "otuput=out"]) == 2 and "no key 'otuput'" in capsys.readouterr().err
    assert main([*arguments, "output=masked/p0", "resume=true"]) == 2 and len(list(Path("masked/p0").iterdir())) == 2
    monkeypatch.setattr(os, "access", lambda *_, **__: False)  # the tests may run as root
    assert main([*arguments, "output=out"]) == 2 and "read-only" in capsys.readouterr().err


def test_a_report_is_not_resumed_with_other_settings(capsys):
    arguments = ["report", "faces=bare", "methods=[flat]", "metrics=[psnr]", "output=out"]
    assert main(arguments) == 0
    assert main([*arguments, "resume=true", "seed=1"]) == 2 and "seed was 0, is 1" in capsys.readouterr().err


def test_half_a_run_of_label_is_refused_by_training_and_resumed(face_tree, monkeypatch):
    monkeypatch.setattr("unmask.training.data.labelled_masks.BATCH", 2)
    monkeypatch.setattr("unmask.training.data.labelled_masks.snap_to_edges", lambda _, chance: chance > 0)
    seen = []

    def teacher(crops):
        seen.append(len(crops))
        if len(seen) == 2:
            raise KeyboardInterrupt
        return np.ones((len(crops), 160, 160))

    job = (sorted(Path("masked").rglob("*.png")), FaceAnalyser().find, teacher, Path("out"))
    Path("out").mkdir()
    with pytest.raises(KeyboardInterrupt):
        label_photos(*job)
    data = {"root": str(face_tree), "validation_share": 0.2, "landmarker": "shipped", "cache_dir": "cache"}
    with pytest.raises(Exception, match="not a whole output"):
        examples(data | {"real_root": "out"}, 64, 0.5)
    assert label_photos(*job).total() == 4 and seen == [2, 2, 2]
    assert examples(data | {"real_root": "out"}, 64, 0.5)


@pytest.mark.parametrize("command", ["sample", "synth", "detect"])
def test_an_output_inside_the_input_and_a_loop_of_links_are_not_followed(command):
    Path("bare/p0/again").symlink_to("..")
    Path("bare/self").symlink_to("self")
    for _ in range(2):
        assert main([command, "input=bare", "output=bare/out", "overwrite=true"]) == 0
        assert len(Path("bare/out/results.jsonl").read_text().splitlines()) == 4


@pytest.mark.parametrize(
    ("keys", "model"),
    [
        (["method.weights"], "gan"),
        (["method=ddrm", "method.weights"], "prior"),
        (["method=diffusion", "method.generator_weights"], "gan"),
        (["detector.weights"], "detector"),
        (["segmenter_weights"], "segmenter"),
    ],
)
def test_cut_or_foreign_weights_are_named(keys, model, capsys):
    (weights,) = shutil.copytree(SHIPPED / model, Path("cut")).rglob("*.safetensors")
    os.truncate(weights, weights.stat().st_size // 2)
    for number, folder in enumerate(("cut", SHIPPED / "eum", "bare", "nowhere")):
        assert main(["sample", "input=masked", *keys[:-1], f"{keys[-1]}={folder}", f"output={number}"]) == 2
        assert f"from {folder}:" in capsys.readouterr().err


def test_a_broken_cache_is_named(capsys):
    Path("cache").mkdir()
    Path("cache/embeddings-1.sqlite").write_bytes(b"not a database" * 100)
    assert main(["gain", *COMMANDS["gain"], "output=out"]) == 2 and "cache_dir=" in capsys.readouterr().err


def test_with_no_network_the_defaults_work_and_downloads_say_what_to_do(tmp_path):
    script = """
from unmask.cli import main
print([
    main(["sample", "input=masked", "output=a"]),
    main(["sample", "input=masked", "method.weights=hf://owner/name", "output=b"]),
    main(["report", "truth=bare", "pred=masked", "metrics=[psnr,lpips]", "output=c"]),
])"""
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))  # but does not listen
        address = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        kept = {
            key: value for key, value in os.environ.items() if not key.upper().startswith(("HF_", "UNMASK_", "HTTP"))
        }
        environment = kept | {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "hub")}
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.stdout.endswith("[0, 2, 0]\n") and "Traceback" not in done.stderr
    assert "cannot be fetched" in done.stderr and "weights_dir=" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_picture_past_the_limit_is_refused_under_a_memory_cap():
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = struct.pack(">IIBBBBB", 13_000, 13_000, 1, 0, 0, 0, 0)  # 500 MB as RGB
    parts = chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(bytes(1626 * 13_000))) + chunk(b"IEND", b"")
    Path("huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + parts)
    script = """
import resource, sys
from unmask.cli import main
main(["sample", "input=masked", "output=warm"])
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 300 * 2**20,) * 2)
sys.exit(main(["sample", "input=huge.png", "output=out"]))"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 1
    assert "150 megapixels" in json.loads(Path("out/results.jsonl").read_text())["reason"]


@pytest.mark.parametrize(
    ("second", "words"), [(["sample", "input=bare"], "cannot resume"), (["synth", "input=masked"], "`unmask sample`")]
)
def test_a_run_is_not_resumed_on_other_photos_or_by_another_command(second, words, capsys):
    assert main(["sample", "input=masked", "output=out"]) == 0
    assert main([*second, "output=out", "resume=true"]) == 2 and words in capsys.readouterr().err


def test_a_switch_that_ends_as_a_path_key_does_is_still_a_switch(capsys):
    assert compose_config("gain", ["draw_masks=false"]).draw_masks is False
    assert main(["gain", *COMMANDS["gain"], "draw_masks=no", "output=out"]) == 2
    assert "takes true, false or null" in capsys.readouterr().err
