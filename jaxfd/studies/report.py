"""Write a run folder's tables, figures and report.html, from that folder alone."""

import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxfd.errors import InputError, Note, warn
from jaxfd.files import write_atomically
from jaxfd.groups import grouped
from jaxfd.io.page import Picture, write_page
from jaxfd.io.pictures import picture, rendered, styled
from jaxfd.io.tables import Table, latex, markdown
from jaxfd.runs.folder import RunFolder
from jaxfd.runs.record import OK, RunRecord
from jaxfd.runs.settings import FIELDS
from jaxfd.studies import charts, figures, tables, tuned_tables
from jaxfd.studies.comparison import Comparison
from jaxfd.studies.looks import Looks
from jaxfd.studies.matrix import Matrix
from jaxfd.studies.results import Results


def write_study_report(
    path: Path | str, note: Note = warn, select: str | None = None, reference: str | None = None
) -> list[Table]:
    """Returns the report's main tables."""
    folder = RunFolder(path)
    results = Results(folder.results(note), Comparison.of_folder(folder.path).changed(select, reference))
    if not results:
        raise InputError(f"{path} holds no run of a study yet: run the study first")
    methods = list(dict.fromkeys(run.method for run in results))
    if reference and reference not in methods:
        raise InputError(f"no runs of {reference!r} for `reference`: choose from {', '.join(methods)}")
    if select or reference:
        results.comparison.save(folder.path)
    matrix = Matrix(results.compared(), results.comparison.reference)
    written = _write_tables(folder, results, matrix)
    origins = "; ".join(dict.fromkeys(result.origin for result in results))
    summary = f"Data: {origins}. No target label chose a step, a seed or a setting during these runs."
    pictures = _write_figures(folder, results, matrix)
    blocks: list[Table | Picture | str] = [*written.values(), *(["Figures"] if pictures else []), *pictures]
    write_page(folder.path / "report.html", "jaxfd report", summary, [*blocks, _protocol(results)])
    first = "selected" if results.comparison.selects else "accuracy"
    return [written[name] for name in (first, "ranks", "scores") if name in written]


def _write_tables(folder: RunFolder, results: Results, matrix: Matrix) -> dict[str, Table]:
    """One that these results do not have is removed, so that no earlier one can pass for theirs."""
    comparison, place = results.comparison, folder.path / "tables"
    scored = any(result.accuracy is not None or result.status != OK for result in results)
    chosen = [tuned_tables.choice_note(comparison.select)] if comparison.selects else []
    found = {
        "methods": matrix.table(chosen) if scored and matrix.rows else None,
        "selected": results.table() if comparison.selects else None,
        "ranks": matrix.ranks_table(),
        "scores": tuned_tables.scores_table(results),
        "accuracy": tables.accuracy_table(results, comparison.reference) if scored else None,
    }
    for name, table in found.items():
        for suffix, as_text in (("md", markdown), ("tex", latex)):
            if table is None:
                (place / f"{name}.{suffix}").unlink(missing_ok=True)
            else:
                write_atomically(place / f"{name}.{suffix}", as_text(table))
    if scored:
        write_atomically(place / "accuracy.csv", tables.summary_csv(results, comparison.reference))
    return {name: table for name, table in found.items() if table is not None}


def _write_figures(folder: RunFolder, results: Results, matrix: Matrix) -> list[Picture]:
    """With a score that chooses, all but the sweeps show the chosen settings alone."""
    finished = [result for result in matrix.results if result.status == OK]
    scored = [result for result in finished if result.accuracy is not None]
    looks = Looks(results)

    def samples(run: RunRecord) -> dict[str, np.ndarray]:
        """A chosen run no longer says what was varied, which its folder's name depends on."""
        stored = next(other for other in results if dataclasses.replace(other, varied=run.varied) == run)
        return folder.arrays(stored, "samples")

    drawn = itertools.chain(
        charts.bars(scored, looks),
        charts.critical_difference(matrix.ranking(), looks),
        charts.sweeps([result for result in results if result.status == OK and result.accuracy is not None], looks),
        charts.curves(scored, looks),
        figures.confusions(scored),
        *(draw(finished, samples) for draw in (figures.embeddings, figures.gallery)),
    )
    simulated = any(result.simulated for result in results)
    embedded: list[Picture] = []
    with styled():
        for name, caption, figure in drawn:
            if simulated:  # on the figure itself, which may be shown without the report
                figure.suptitle("Simulated data")
            embedded.append(picture(figure, caption))
            for suffix, image in (("pdf", rendered(figure, "pdf")), ("png", embedded[-1].png)):
                write_atomically(folder.path / "figures" / f"{name}.{suffix}", image)
    return embedded


def _protocol(results: Sequence[RunRecord]) -> Table:
    rows = []
    for name in dict.fromkeys(name for run in results for name in run.resolved):
        having = [run for run in results if name in run.resolved]
        values = grouped(having, lambda run, name=name: str(run.resolved[name]) or "none")  # type: ignore[misc]
        users = {value: ", ".join(dict.fromkeys(run.method for run in runs)) for value, runs in values.items()}
        told_apart = len(set(users.values())) > 1
        text = "; ".join(f"{value} ({who})" if told_apart else value for value, who in users.items())
        rows.append([name, text, FIELDS[name].metadata["help"] if name in FIELDS else "an option of that method"])
    notes = [f"Sample rate: {run.sample_rate:g} Hz. Classes: {', '.join(run.classes)}." for run in results]
    notes += [f"Hash of {run.dataset} {part}: {value}" for run in results for part, value in run.hashes.items()]
    notes += [", ".join(f"{name} {version}" for name, version in run.versions.items()) for run in results]
    return Table("Protocol", ["setting", "value", "meaning"], rows, list(dict.fromkeys(notes)))
