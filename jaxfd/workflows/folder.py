"""A run folder: `jaxfd.json`, `results.csv`, and a folder under `runs/` for each run."""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from jaxfd.errors import InputError
from jaxfd.evaluation.results import UNFINISHED, Result, results_csv
from jaxfd.evaluation.verdicts import Verdict, verdicts_csv, verdicts_json
from jaxfd.files import digest, write_atomically
from jaxfd.methods import METHODS
from jaxfd.workflows import stored

FORMAT_VERSION = 2
MARKER, LOCK, MODEL = "jaxfd.json", ".jaxfd.lock", "model.safetensors"


class RunFolder:
    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.jobs = self.path / "jobs"  # a cluster's logs and locks
        self.ticket = self.jobs / "ticket"  # names the command whose jobs may write here

    def check_format(self) -> None:
        marker = self.path / MARKER
        if not marker.is_file():
            raise InputError(
                f"{self.path} is not a run folder, since it has no {MARKER}: give the --out of a study or fit"
            )
        with stored.damaged(marker, f'write {{"format": {FORMAT_VERSION}}} in it'):
            stored.check_format(self.path, int(json.loads(marker.read_bytes())["format"]), FORMAT_VERSION)

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Create the folder if need be, and keep other commands from writing to it meanwhile."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"--out {self.path} is a file: choose a folder")
        if not (self.path / MARKER).exists() and any(
            (self.path / name).exists() for name in ("results.csv", "runs", MODEL)
        ):
            raise InputError(f"--out {self.path} holds results that jaxfd did not write: choose another folder")
        self.path.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as held:
            try:
                held.enter_context(FileLock(self.path / LOCK).acquire(blocking=False))
                with contextlib.ExitStack() as idle:  # a command's jobs go on when it is killed
                    for path in self.jobs.glob("*.lock"):
                        idle.enter_context(FileLock(path).acquire(blocking=False))
                    self.ticket.unlink(missing_ok=True)
            except Timeout:
                raise InputError(
                    f"another command is writing to {self.path}: wait for it, or choose another --out"
                ) from None
            if (self.path / MARKER).exists():
                self.check_format()
            # An older folder's runs read as they are, but those added now would puzzle the version that made it.
            write_atomically(self.path / MARKER, json.dumps({"format": FORMAT_VERSION}))
            yield

    def job_lock(self, number: int) -> FileLock:
        return FileLock(self.jobs / f"{number}.lock")

    def place(self, run: Result) -> Path:
        """A run's own folder. The hash tells apart runs whose readable names agree."""
        readable = re.sub(r"[^A-Za-z0-9_+.-]", "_", f"{run.task[:60]}-{run.method}-seed{run.seed}")
        return (
            self.path / "runs" / f"{readable}-{digest([run.dataset, run.task, run.method, run.variant, run.fold])[:8]}"
        )

    def results(self) -> list[Result]:
        """Every run that has started, in the order of the tables."""
        self.check_format()
        return in_order([_read(path) for path in self.path.glob("runs/*/run.json")])

    def finished(self, run: Result) -> Result | None:
        """A run's result, if it has ended, well or not."""
        path = self.place(run) / "run.json"
        return result if path.exists() and (result := _read(path)).status != UNFINISHED else None

    def record(self, run: Result) -> None:
        write_atomically(self.place(run) / "run.json", run.to_json())

    def write_table(self, results: list[Result]) -> None:
        write_atomically(self.path / "results.csv", results_csv(in_order(results)))

    def write_verdicts(self, verdicts: list[Verdict]) -> None:
        write_atomically(self.path / "verdicts.json", verdicts_json(verdicts))
        write_atomically(self.path / "verdicts.csv", verdicts_csv(verdicts))

    def verdicts(self) -> list[Verdict]:
        path = self.path / "verdicts.json"
        with stored.damaged(path, "run the same fit again"):
            return [Verdict(**fields) for fields in json.loads(path.read_bytes())] if path.exists() else []

    def write_arrays(self, run: Result, name: str, arrays: dict[str, np.ndarray]) -> None:
        stored.write_arrays(self.place(run) / f"{name}.safetensors", arrays)

    def arrays(self, run: Result, name: str) -> dict[str, np.ndarray]:
        path = self.place(run) / f"{name}.safetensors"
        with _damaged(path):
            return stored.read_arrays(path)


def _read(path: Path) -> Result:
    with _damaged(path):
        return Result.from_json(path.read_text(encoding="utf-8"))


def in_order(results: list[Result]) -> list[Result]:
    rank = {name: place for place, name in enumerate(METHODS)}
    return sorted(results, key=lambda r: (r.task, rank.get(r.method, len(rank)), r.method, r.variant, r.seed, r.fold))


def _damaged(path: Path) -> contextlib.AbstractContextManager[None]:
    return stored.damaged(path, f"delete {path.parent} and run the same command again")
