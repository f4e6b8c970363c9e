"""Run a user's Python file, which registers methods and networks."""

import importlib.util
import sys
import traceback
from pathlib import Path

from jaxfd.errors import InputError
from jaxfd.files import digest, file_digest

LOADED: dict[Path, str] = {}
"""The hash of each file as it was loaded. A cluster's jobs load the same ones."""


def load_plugin(path: Path | str) -> None:
    """Import a Python file that registers methods or networks. It can import its neighbours, as a script can."""
    path = Path(path).resolve()
    spec = importlib.util.spec_from_file_location(f"jaxfd_plugin_{digest(str(path))}", path)
    if not path.is_file() or spec is None:
        raise InputError(f"`plugin` {path} is not a Python file")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    LOADED[path] = file_digest(path)
    try:
        # From its source: cached bytecode can miss an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    except Exception as error:  # the user's own code can raise anything
        del LOADED[path]
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = f" at line {own[-1].lineno}" if own else ""
        raise InputError(f"`plugin` {path} failed{line}: {type(error).__name__}: {error}") from error
