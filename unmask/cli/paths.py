"""One rule for every path key: the value is literal text; only if no such path exists is it a list or a sweep.

Hydra's own grammar would reject `café` and `photo (1).jpg`, and read `2024.10` as a number.
"""

import os
import re

from unmask.errors import UnmaskError

PathValue = str | list[str] | None

_ONE_PATH = "input|output|masks|truth|faces|masked|real|pairs|groups"
_SWITCHES = ("draw_masks", "true_masks")  # which only end as a path key does
_PATH_KEY = re.compile(
    rf"(.*[._])?({_ONE_PATH}|pred|roots?|dirs?|paths?|folders?|files?|weights|init|labels|triples|landmarks|checkpoint)"
)


def is_path_key(key: str) -> bool:
    return _PATH_KEY.fullmatch(key) is not None and key not in _SWITCHES


def read_path_values(key: str, text: str, multirun: bool) -> list[PathValue]:
    """The value of `key=text` for each job."""
    if not text:
        raise UnmaskError(f"{key}= needs a path")
    if text == "null" and not _exists(text):
        return [None]
    if key == "output" or _exists(_literal(text)):
        return [_literal(text)]
    takes_one = re.fullmatch(_ONE_PATH, key) is not None
    bracketed = text.startswith("[") and text.endswith("]")
    parts = _split(text[1:-1] if bracketed else text)
    if multirun and not bracketed:
        return list(parts)
    if takes_one and len(parts) > 1 and all(map(_exists, parts)):
        raise UnmaskError(f"{key}= takes one path; to run once for each, write {key}=a,b and add --multirun")
    return [parts] if not takes_one and (bracketed or len(parts) > 1) else [_literal(text)]


def escape(path: str) -> str:
    """Keep OmegaConf from expanding `${...}`."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", path)


def _split(text: str) -> list[str]:
    """Split at commas, except those inside the name of something that exists."""
    pieces, parts = text.split(","), []
    while pieces:
        count = next((n for n in range(len(pieces), 1, -1) if _exists(_literal(",".join(pieces[:n])))), 1)
        parts.append(_literal(",".join(pieces[:count])))
        del pieces[:count]
    return [part for part in parts if part]


def _literal(text: str) -> str:
    """`text` if it exists; otherwise without outer spaces and Hydra-style quotes, and with `~` expanded."""
    if _exists(text):
        return text
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    return os.path.expanduser(text)  # noqa: PTH111 (Path.expanduser raises on `~draft`)


def _exists(text: str) -> bool:
    return os.path.lexists(text)
