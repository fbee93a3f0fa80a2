"""Where models are kept: a folder, or a repository on the Hugging Face hub."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unmask.errors import UnmaskError

HUB = "hf://"


class Pushable:
    def save_pretrained(self, target: str | Path) -> None:
        raise NotImplementedError

    def push_to_hub(self, repo_id: str) -> None:
        """Upload to `owner/name`. A new repository is private."""
        self.save_pretrained(HUB + repo_id)


def locate(source: str | Path, files: list[str]) -> Path:
    """The folder of a model; from the hub, only the files that match are fetched."""
    if (repo_id := _repository(source)) is None:
        folder = Path(source).expanduser()
        return folder / "model" if (folder / "model").is_dir() else folder
    from huggingface_hub import snapshot_download

    with _hub_errors(f"{source} is not a folder, and cannot be fetched from the hub"):
        return Path(snapshot_download(repo_id, allow_patterns=files))


def locate_file(source: str) -> Path:
    """A file, or `hf://owner/name/file`."""
    if not source.startswith(HUB):
        return Path(source)
    from huggingface_hub import hf_hub_download

    *repository, filename = source.removeprefix(HUB).split("/", 2)
    with _hub_errors(f"{source} cannot be fetched from the hub"):
        return Path(hf_hub_download("/".join(repository), filename))


@contextmanager
def destination(target: str | Path) -> Iterator[Path]:
    """A folder to save in. Only for `hf://owner/name` is it then uploaded."""
    if not str(target).startswith(HUB):
        yield Path(target).expanduser()
        return
    from huggingface_hub import create_repo, upload_folder

    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)
        with _hub_errors(f"cannot upload to {target}"):
            created = create_repo(str(target).removeprefix(HUB), private=True, exist_ok=True)
            upload_folder(repo_id=created.repo_id, folder_path=folder)


def _repository(source: str | Path) -> str | None:
    """A bare `owner/name` counts only if there is no folder `owner`, so that a mistyped run is not looked up."""
    if not isinstance(source, str):
        return None
    is_bare = re.fullmatch(r"\w[\w-]*/\w[\w.-]*", source, re.ASCII) and not Path(source).parent.exists()
    return source.removeprefix(HUB) if is_bare or source.startswith(HUB) else None


@contextmanager
def _hub_errors(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the client's own, and those of whichever HTTP library its version uses
        raise UnmaskError(f"{what}: {' '.join(str(error).split())[:200]}") from error
