"""A part's results.csv: a row for each run on each kind of device, small enough to keep in the repository."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxfd.files import digest, write_atomically
from jaxfd.io.tables import csv_text
from jaxfd.runs.record import RunRecord, variant_text
from jaxfd.runs.settings import DEFAULTS

KEY = ("device", "task", "method", "variant", "seed")
INPUTS = ("settings", "data")


def settings_digest(settings: Mapping[str, Any]) -> str:
    """A new setting's default is the old behaviour, so those are left out."""
    return digest(sorted((name, str(value)) for name, value in settings.items() if value != DEFAULTS.get(name)))[:8]


def row_of(run: RunRecord) -> dict[str, str]:
    row = {
        "device": run.versions["device"],
        "task": run.task,
        "method": run.method,
        "variant": variant_text(run.variant),
        "seed": run.seed,
        "status": run.status,
        "accuracy": "" if run.accuracy is None else round(run.accuracy, 6),
        "settings": settings_digest(run.settings),
        "data": digest(sorted(run.hashes.items()))[:8],
        "jaxfd": run.versions["jaxfd"],
        "jax": run.versions["jax"],
    }
    return {name: str(value) for name, value in row.items()}


def _key(row: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(row[name] for name in KEY)


class Rows:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "results.csv"
        lines = self.path.read_text(encoding="utf-8-sig").splitlines() if self.path.exists() else []
        self.by_key = {_key(row): row for row in csv.DictReader(lines)}

    def holds(self, run: RunRecord) -> bool:
        """A row from other settings or other recordings does not count."""
        wanted = row_of(run)
        stored = self.by_key.get(_key(wanted))
        return stored is not None and all(stored[name] == wanted[name] for name in INPUTS)

    def add(self, run: RunRecord) -> None:
        row = row_of(run)
        self.by_key[_key(row)] = row
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(
            self.path, csv_text(list(row), [list(self.by_key[key].values()) for key in sorted(self.by_key)])
        )
