import hashlib
import io

import pytest

from unmask.errors import UnmaskError
from unmask.io import registry


@pytest.fixture
def published(tmp_path, monkeypatch):
    """An entry whose publisher is a stand-in for urlopen, and an empty cache."""
    entry = registry.Weights("Toy", "toy.bin", "https://publisher.invalid/toy", hashlib.sha256(b"weights").hexdigest())
    answers = []

    def urlopen(address, timeout):
        if not answers:
            raise ConnectionError
        return io.BytesIO(answers.pop())

    monkeypatch.setitem(registry.REGISTRY, "toy", entry)
    monkeypatch.setattr("urllib.request.urlopen", urlopen)
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.delenv(registry.WEIGHTS_DIR_VARIABLE, raising=False)
    return answers


def test_a_download_is_checked_then_kept(published, tmp_path):
    published.append(b"weigh")
    with pytest.raises(registry.MissingWeightsError, match="SHA-256") as raised:
        registry.fetch("toy")
    assert not isinstance(raised.value, registry.DownloadError)  # which is the one that tests skip on
    assert list((tmp_path / "cache").iterdir()) == []
    published.append(b"weights")
    assert registry.fetch("toy").read_bytes() == registry.fetch("toy").read_bytes() == b"weights"


def test_without_a_network_the_message_says_how_to_supply_the_file(published):
    with pytest.raises(registry.DownloadError, match=r"publisher.invalid/toy as toy.bin.*weights_dir="):
        registry.fetch("toy")


def test_a_named_folder_comes_first_and_is_checked_too(published, tmp_path, monkeypatch):
    (tmp_path / "toy.bin").write_bytes(b"weights")
    monkeypatch.setenv(registry.WEIGHTS_DIR_VARIABLE, str(tmp_path))
    assert registry.fetch("toy") == tmp_path / "toy.bin"
    (tmp_path / "toy.bin").write_bytes(b"foreign")
    with pytest.raises(registry.MissingWeightsError, match="is not Toy"):
        registry.fetch("toy")
    with pytest.raises(UnmaskError, match="no weights folder"):
        registry.fetch("toy", tmp_path / "absent")


@pytest.mark.parametrize("name", ["yunet", "niqe", "brisque"])
def test_the_published_files_match_their_checksums(shared_weights, name):
    assert registry.fetch(name, shared_weights).parent == shared_weights
