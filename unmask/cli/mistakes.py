"""Tell a user's mistake, which gets one line, from a bug, which keeps its traceback."""

import re
import sqlite3

from hydra.errors import HydraException, InstantiationException, MissingConfigException
from omegaconf.errors import InterpolationResolutionError, MissingMandatoryValue
from yaml import YAMLError

from unmask.errors import UnmaskError


def describe_mistake(error: BaseException) -> str | None:
    """One line for the user, or None if the error is not theirs to fix."""
    text = str(error).strip()
    first_line = text.partition("\n")[0]
    match error:
        case UnmaskError() | YAMLError():
            return text.replace("\n", " ")
        case InstantiationException():
            cause = error.__cause__
            is_bad_config = isinstance(cause, ImportError) or "unexpected keyword argument" in first_line + str(cause)
            return " ".join(text.split()) if cause is None or is_bad_config else describe_mistake(cause)
        case MissingConfigException() if error.options:
            return f"there is no {error.missing_cfg_file}; choose from {', '.join(error.options)}"
        case MissingMandatoryValue():
            return f"{error.full_key}= must be given"
        case HydraException() | InterpolationResolutionError():
            unknown = re.match(r"Could not override '(.+?)'\.", first_line)
            return f"there is no key '{unknown[1]}'; --help lists the keys" if unknown else first_line
        case sqlite3.OperationalError() | sqlite3.DatabaseError(sqlite_errorname="SQLITE_NOTADB" | "SQLITE_CORRUPT"):
            return f"the cache cannot be used ({first_line}); free some space, delete it, or name another cache_dir="
        case OSError():
            return f"{error.strerror}: {error.filename}" if error.filename else error.strerror or first_line
    return None
