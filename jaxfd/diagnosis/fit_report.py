"""A fit's report.html, from its folder alone."""

from pathlib import Path

from jaxfd.diagnosis.folder import read_verdicts
from jaxfd.diagnosis.loading import load_file
from jaxfd.diagnosis.report import Report
from jaxfd.diagnosis.sheets import verdict_sheet
from jaxfd.diagnosis.standings import standings
from jaxfd.diagnosis.trend import Place
from jaxfd.diagnosis.verdicts import Verdict, verdict_table
from jaxfd.io.tables import Table
from jaxfd.runs.folder import RunFolder
from jaxfd.runs.marker import MODEL, REPORT
from jaxfd.runs.scores import estimate, percent


def write_fit_report(folder: Path) -> list[Table]:
    """Returns the verdicts and the target's score, as tables."""
    verdicts, scores = read_verdicts(folder), _target_score(folder)
    report = Report.load(folder) if (folder / REPORT).exists() else _without_spectra(folder, verdicts)
    report.write(folder, scores)
    return [verdict_table(verdicts), *scores] if verdicts else scores


def _without_spectra(folder: Path, verdicts: list[Verdict]) -> Report:
    """For the folders of formats 1 and 2."""
    model = load_file(folder / MODEL)
    sheets = [verdict_sheet(verdict, model.healthy_class, Place("", "", None), None, {}) for verdict in verdicts]
    return Report(standings(sheets), model.about())


def _target_score(folder: Path) -> list[Table]:
    runs = RunFolder(folder).results()
    if not (scored := estimate([run.accuracy for run in runs if run.accuracy is not None])):
        return []
    notes = ["The target's labels gave this score of single windows, and changed nothing else."]
    row = [runs[0].task, runs[0].method, percent(scored), str(scored.seeds)]
    return [Table("Target accuracy", ["task", "method", "accuracy %", "seeds"], [row], notes)]
