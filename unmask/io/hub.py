"""Where models are kept: a folder, or a repository on the Hugging Face hub."""

import filecmp
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unmask.errors import UnmaskError
from unmask.io.files import atomic_write
from unmask.io.ledger import ledger_for, refuse_existing
from unmask.io.ownership import delete
from unmask.io.unrecorded import model_files

HUB = "hf://"


class Pushable:
    def save_pretrained(self, target: str | Path, overwrite: bool = False) -> None:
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
def destination(target: str | Path, overwrite: bool = False) -> Iterator[Path]:
    """A folder to save a model in, which then goes to `target`: a folder, or `hf://owner/name`.

    Another model of ours is replaced only with `overwrite`, or by the run that has claimed the folder.
    """
    is_hub, folder = str(target).startswith(HUB), Path(target).expanduser()
    if not is_hub and ledger_for(folder):
        yield folder
        return
    with tempfile.TemporaryDirectory() as staged:
        yield Path(staged)
        if is_hub:
            _upload(staged, str(target))
        else:
            _install(Path(staged), folder, overwrite)


def _upload(staged: str, target: str) -> None:
    from huggingface_hub import create_repo, upload_folder

    with _hub_errors(f"cannot upload to {target}"):
        created = create_repo(target.removeprefix(HUB), private=True, exist_ok=True)
        upload_folder(repo_id=created.repo_id, folder_path=staged)


def _install(staged: Path, folder: Path, overwrite: bool) -> None:
    sources = {folder / path.relative_to(staged): path for path in model_files(staged)}
    same = {path for path, source in sources.items() if path.is_file() and filecmp.cmp(path, source, shallow=False)}
    earlier = set(model_files(folder))
    if model_files(folder / "model"):
        raise UnmaskError(f"{folder} holds a training run, whose model would be loaded instead; name another folder")
    for path in sources.keys() - same - earlier:
        refuse_existing(path)
    if earlier - same and not overwrite:
        raise UnmaskError(f"{folder} holds another model; name another folder, or pass overwrite=True")
    for path, source in sources.items():
        with atomic_write(path) as temporary:
            shutil.copyfile(source, temporary)
    for path in earlier - sources.keys():
        delete(path, folder)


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
