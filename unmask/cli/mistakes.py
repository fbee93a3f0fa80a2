"""Tell a user's mistake, which gets one line, from a bug, which keeps its traceback."""

import re
import sqlite3

from hydra.errors import HydraException, InstantiationException, MissingConfigException
from omegaconf.errors import InterpolationResolutionError, MissingMandatoryValue
from yaml import YAMLError

from unmask.cli.unread import no_such_key
from unmask.errors import UnmaskError


def describe_mistake(error: BaseException, command: str) -> str | None:
    """One line for the user, or None if the error is not theirs to fix."""
    text = str(error).strip()
    first_line = text.partition("\n")[0]
    match error:
        case UnmaskError() | YAMLError():
            return text.replace("\n", " ")
        case InstantiationException():
            cause = error.__cause__
            is_bad_config = isinstance(cause, ImportError) or "unexpected keyword argument" in first_line + str(cause)
            return " ".join(text.split()) if cause is None or is_bad_config else describe_mistake(cause, command)
        case MissingConfigException() if error.options:
            return f"there is no {error.missing_cfg_file}; choose from {', '.join(error.options)}"
        case MissingMandatoryValue():
            return f"{error.full_key}= must be given"
        case HydraException() | InterpolationResolutionError():
            unknown = re.match(r"Could not override '(.+?)'\.", first_line)
            return no_such_key(unknown[1]) if unknown else first_line
        case sqlite3.OperationalError() | sqlite3.DatabaseError(sqlite_errorname="SQLITE_NOTADB" | "SQLITE_CORRUPT"):
            key = "data.cache_dir" if command in ("train", "label") else "cache_dir"
            return f"the cache cannot be used ({first_line}); free some space, delete it, or name another {key}="
        case OSError():
            return f"{error.strerror}: {error.filename}" if error.filename else error.strerror or first_line
    return None
