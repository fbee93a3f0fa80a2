"""One rule for every path key: it is literal text; only if no such path exists is it a list, a mapping or a sweep.

Hydra's own grammar would reject `café` and `photo (1).jpg`, and read `2024.10` as a number.
"""

import os
import re
from typing import Any

from unmask.errors import UnmaskError

PathValue = str | list[str] | dict[str, str] | None

_ONE_PATH = "input|output|masks|truth|faces|masked|real|pairs|groups"
_ROWS = ("pred", "pred_masks", "methods", "robust")  # which also take {name:path,...}
_NAMES = ("show", "color")  # of pictures and of colours, such as #0473e2, which are as awkward as paths
_SWITCHES = ("draw_masks", "true_masks")  # which only end as a path key does
_MANY_PATHS = "pred|template|roots?|dirs?|paths?|folders?|files?|weights|init|labels|triples|landmarks|checkpoint"
_PATH_KEY = re.compile(rf"(.*[._])?({_ONE_PATH}|{_MANY_PATHS})")


def is_path_key(key: str) -> bool:
    return key in (*_ROWS, *_NAMES) or (_PATH_KEY.fullmatch(key) is not None and key not in _SWITCHES)


def read_path_values(key: str, text: str, multirun: bool) -> list[PathValue]:
    """The value of `key=text` for each job."""
    if not text:
        raise UnmaskError(f"{key}= needs a {'name' if key in _NAMES else 'path'}")
    if text == "null" and not _exists(text):
        return [None]
    if key == "output" or _exists(_literal(text)):
        return [_literal(text)]
    if key in _ROWS and text.startswith("{") and text.endswith("}"):
        return [_mapping(key, text[1:-1])]
    if key in _ROWS and not text.startswith("[") and _exists(text.partition(":")[2]) and len(text.split(":")[0]) > 1:
        raise UnmaskError(f"a shell takes the braces off {key}={{name:folder,...}}; put quotes round all of it")
    takes_one = re.fullmatch(_ONE_PATH, key) is not None
    bracketed = text.startswith("[") and text.endswith("]")
    if multirun and bracketed and not takes_one:
        return [_split(each) for each in re.split(r"]\s*,\s*\[", text[1:-1])]
    parts = _split(text[1:-1] if bracketed else text)
    if multirun and not bracketed:
        return list(parts)
    if takes_one and len(parts) > 1 and all(map(_exists, parts)):
        raise UnmaskError(f"{key}= takes one path; to run once for each, write {key}=a,b and add --multirun")
    return [parts] if not takes_one and (bracketed or len(parts) > 1) else [_literal(text)]


def escape_all(node: Any) -> Any:
    """Text in a path or in a stored run must not be expanded."""
    match node:
        case dict():
            return {key: escape_all(value) for key, value in node.items()}
        case list() | tuple():
            return [escape_all(value) for value in node]
    return escape(node) if isinstance(node, str) else node


def escape(path: str) -> str:
    """Keep OmegaConf from expanding `${...}`."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", path)


def _mapping(key: str, text: str) -> dict[str, str]:
    """`name:path,name:path`. A name may hold commas, and a path commas and colons."""
    mapping = {}
    while text.strip(", "):
        name, colon, rest = text.partition(":")
        pieces, name = rest.split(","), _unquoted(name)
        count = _pieces_in_first(pieces)
        path, text = _literal(",".join(pieces[:count])), ",".join(pieces[count:])
        if not (name and colon and path) or name in mapping:
            raise UnmaskError(f"each item of {key}={{...}} needs a name of its own and a folder, as in {{ours:runs/a}}")
        mapping[name] = path
    return mapping


def _pieces_in_first(pieces: list[str]) -> int:
    """How many comma-separated pieces make up the first path."""
    return next((n for n in range(len(pieces), 1, -1) if _exists(_literal(",".join(pieces[:n])))), 1)


def _split(text: str) -> list[str]:
    """Split at commas, except those inside the name of something that exists."""
    pieces, parts = text.split(","), []
    while pieces:
        count = _pieces_in_first(pieces)
        parts.append(_literal(",".join(pieces[:count])))
        del pieces[:count]
    return [part for part in parts if part]


def _literal(text: str) -> str:
    """`text` if it exists; otherwise without outer spaces and Hydra-style quotes, and with `~` expanded."""
    return text if _exists(text) else os.path.expanduser(_unquoted(text))  # noqa: PTH111 (Path's raises on `~draft`)


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _exists(text: str) -> bool:
    return os.path.lexists(text)
