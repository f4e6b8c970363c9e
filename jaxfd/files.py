"""Writing files so that an interruption leaves the old contents or the new, and naming contents by hash."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any


@contextlib.contextmanager
def writing(path: Path, remedy: str = "") -> Iterator[None]:
    """Name the place when a write fails. A full disk's own error names none."""
    try:
        yield
    except OSError as error:
        raise OSError(f"could not write to {path}: {error.strerror or error}{remedy}") from error


def write_atomically(path: Path, contents: bytes | str) -> None:
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(contents.encode() if isinstance(contents, str) else contents)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(description: Any) -> str:
    """A short hash of anything JSON can hold."""
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:16]
