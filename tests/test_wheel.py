import ast
import importlib.metadata
import os
import re
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import pytest

from unmask.errors import UnmaskError
from unmask.io.extras import require
from unmask.io.images import read_mask, write_png

REPO = Path(__file__).parents[1]


def test_the_wheel_works_outside_the_checkout(tmp_path, masked, face_tree):
    def run(*command, cwd=tmp_path):
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        return subprocess.run(command, cwd=cwd, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout

    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=REPO)
    venv.create(tmp_path / "env")
    python, unmask = tmp_path / "env/bin/python", tmp_path / "env/bin/unmask"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", *tmp_path.glob("*.whl"))
    # The dependencies are borrowed. Their folder's own .pth files, the checkout's among them, are not read.
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert run(python, "-c", "import unmask; print(unmask.__file__)").startswith(str(packages))

    for folder, place in (("unmask", "unmask"), ("conf", "unmask/conf"), ("data_synth", "data_synth")):
        files = [x for x in (REPO / folder).rglob("*.*") if "__pycache__" not in x.parts]
        assert [x for x in files if not (packages / place / x.relative_to(REPO / folder)).exists()] == []
    write_png(tmp_path / "a.png", masked[0].pixels)
    run(unmask, "sample", "input=a.png", "output=out")
    assert read_mask(tmp_path / "out/masks/a.png").any()
    run(unmask, "train", "experiment=coarse-smoke", f"data.root={face_tree}", "data.cache_dir=cache", "output=run")
    assert (tmp_path / "run/model/model.safetensors").is_file()


def test_what_is_imported_is_declared_and_what_is_declared_is_used():
    def plain(name):
        return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")

    modules = {"face_recognition_models", "pycocotools"}  # opened by path, and imported by torchmetrics
    for path in [*(REPO / "unmask").rglob("*.py"), *(REPO / "data_synth").glob("*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules.add((getattr(node, "module", None) or node.names[0].name).partition(".")[0])
    owners = importlib.metadata.packages_distributions()
    foreign = modules - sys.stdlib_module_names - {"unmask", "data_synth", "gradio", "starlette"}
    declared = tomllib.loads((REPO / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {plain(owners[module][0]) for module in foreign} == set(map(plain, declared))


def test_a_missing_extra_gives_the_command_that_installs_it(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda _: None)
    with pytest.raises(UnmaskError, match=r"run pip install facenet-pytorch==2\.5\.3$"):
        require("facenet_pytorch", "mtcnn")
