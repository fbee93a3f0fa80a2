import json
import shutil
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import create_autospec

import huggingface_hub
import pytest
import torch
from huggingface_hub.utils import filter_repo_objects

from unmask import Unmasker, UnmaskError
from unmask.io.stored import SHIPPED
from unmask.networks.generator import Generator
from unmask.networks.prior import Prior


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """The client's functions, with their own signatures, over a folder."""
    monkeypatch.chdir(tmp_path)

    def download(repo_id, allow_patterns):
        stored = tmp_path / "hub" / repo_id
        names = [str(x.relative_to(stored)) for x in stored.rglob("*.*")] or [(stored / "missing").read_text()]
        for name in filter_repo_objects(names, allow_patterns=allow_patterns):
            (tmp_path / "cache" / repo_id / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(stored / name, tmp_path / "cache" / repo_id / name)
        return str(tmp_path / "cache" / repo_id)

    effects = {
        "create_repo": lambda repo_id, **_: SimpleNamespace(repo_id=repo_id),
        "upload_folder": lambda repo_id, folder_path: shutil.copytree(folder_path, tmp_path / "hub" / repo_id),
        "snapshot_download": download,
    }
    for name, effect in effects.items():
        monkeypatch.setattr(huggingface_hub, name, create_autospec(getattr(huggingface_hub, name), side_effect=effect))
    return huggingface_hub


@pytest.mark.parametrize("kind", [Generator, Prior])
def test_a_model_goes_to_a_private_repository_and_comes_back(kind, hub):
    model = kind.from_pretrained()
    model.push_to_hub("lab/model")
    assert hub.create_repo.call_args.kwargs["private"]
    for name in ("lab/model", "hf://lab/model"):
        torch.testing.assert_close(kind.from_pretrained(name).state_dict(), model.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("target", ["saved", "hf://lab/unmasker"])
@pytest.mark.parametrize("options", [{}, {"method": "identity", "grow": 0.05}, {"method": "diffusion", "steps": 2}])
def test_a_saved_unmasker_gives_the_same_picture(masked, target, options):
    unmasker = Unmasker.from_pretrained(**options)
    Unmasker.from_pretrained(method="diffusion").save_pretrained("saved")  # whose models must not get in the way
    unmasker.save_pretrained(target, overwrite=True)
    again = Unmasker.from_pretrained(target)
    assert (again(masked[0].pixels).photo.pixels == unmasker(masked[0].pixels).photo.pixels).all()
    with pytest.raises(UnmaskError, match="was saved with the method"):
        Unmasker.from_pretrained(target, method="coarse")


def test_saving_replaces_a_model_only_if_asked_and_never_a_foreign_one():
    generator, other = Generator.from_pretrained(), Generator.from_pretrained(SHIPPED / "identity")
    generator.save_pretrained("saved")
    generator.save_pretrained("saved")  # the same model again loses nothing
    weights = Path("saved/model.safetensors").read_bytes()
    with pytest.raises(UnmaskError, match="overwrite=True"):
        other.save_pretrained("saved")
    assert Path("saved/model.safetensors").read_bytes() == weights
    Path("saved/README.md").write_text("mine")
    Prior.from_pretrained().save_pretrained("saved", overwrite=True)
    assert not Path("saved/model.safetensors").exists() and Path("saved/README.md").read_text() == "mine"

    Path("saved/config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(UnmaskError, match="in the way"):
        generator.save_pretrained("saved", overwrite=True)
    assert Prior.from_pretrained("saved").size and "bert" in Path("saved/config.json").read_text()


def test_folders_stay_off_the_network(hub):
    Generator.from_pretrained().save_pretrained("runs/first")
    assert Generator.from_pretrained("runs/first").size == 256
    with pytest.raises(UnmaskError, match="runs/frist"):
        Generator.from_pretrained("runs/frist")
    assert not (hub.snapshot_download.called or hub.upload_folder.called)


def test_a_saved_unmasker_cannot_name_code_to_run():
    Unmasker.from_pretrained(method="ddrm").save_pretrained("saved")
    index = Path("saved/unmasker.json")
    index.write_text(json.dumps(json.loads(index.read_text()) | {"options": {"sampler": "builtins.print"}}))
    assert Unmasker.from_pretrained("saved").inpainter.sampler.__name__ == "ddrm"
