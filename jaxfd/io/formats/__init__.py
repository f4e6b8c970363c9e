"""A reader for each kind of file. Each imports its library only when it is used."""

import contextlib
import importlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jaxfd.errors import InputError
from jaxfd.io.channels import Contents

READERS = {
    ".mat": "variables.mat",
    ".npy": "variables.npy",
    ".npz": "variables.npz",
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".he5"), "variables.hdf5"),
    **dict.fromkeys((".parquet", ".pq"), "parquet.parquet"),
    ".wav": "wav.wav",
    **dict.fromkeys((".uff", ".unv", ".uf", ".uff58", ".bunv"), "instruments.uff"),
    ".tdms": "instruments.tdms",
    ".lvm": "instruments.lvm",
}
TEXT = "delimited.delimited"  # for any other suffix, or none


class Request(NamedTuple):
    path: Path
    decimal: str  # ".", "," or ""
    most_samples: int

    def check_length(self, samples: int) -> None:
        """A reader that cannot put off reading calls this first, with what the file's sizes say."""
        if samples > self.most_samples:
            raise InputError(f"{self.path} has over {self.most_samples:,} samples, the limit: use a part of it")


@contextlib.contextmanager
def opened(request: Request) -> Iterator[Contents]:
    suffix = request.path.suffix.lower()
    module, _, function = READERS.get(suffix, TEXT).partition(".")
    reader = getattr(importlib.import_module(f"{__name__}.{module}"), function)
    try:
        with contextlib.ExitStack() as held:
            yield reader(request, held)
    except InputError, MemoryError, PermissionError, ImportError:
        raise
    except Exception as error:  # the libraries raise many types on damaged bytes
        raise InputError(
            f"{request.path} is cut short, or is not a {suffix or 'text'} file of plain numbers"
        ) from error
