"""Write a run folder's tables, figures and report.html, from that folder alone."""

import base64
import functools
import io
import itertools
import warnings
from collections.abc import Sequence
from pathlib import Path

import jinja2
import matplotlib

from jaxfd.errors import InputError
from jaxfd.evaluation import figures, tables
from jaxfd.evaluation.results import OK, Result
from jaxfd.evaluation.summary import grouped
from jaxfd.evaluation.tables import Table
from jaxfd.evaluation.verdicts import verdict_table
from jaxfd.files import write_atomically
from jaxfd.settings import FIELDS
from jaxfd.workflows.folder import RunFolder

DPI = 130


def write_report(path: Path | str) -> list[Table]:
    """Returns the report's main tables."""
    folder = RunFolder(path)
    results = folder.results()
    if not results:
        raise InputError(f"{path} holds no run yet: run the study first")
    shown = [verdict_table(verdicts)] if (verdicts := folder.verdicts()) else []
    if any(result.accuracy is not None or result.status != OK for result in results):
        shown.append(tables.accuracy_table(results))
        texts = {"md": tables.markdown(shown[-1]), "tex": tables.latex(shown[-1]), "csv": tables.summary_csv(results)}
        for suffix, text in texts.items():
            write_atomically(folder.path / "tables" / f"accuracy.{suffix}", text)
    pages = jinja2.Environment(loader=jinja2.PackageLoader("jaxfd.evaluation", "."), autoescape=True)
    page = pages.get_template("report.html.jinja").render(
        origins=list(dict.fromkeys(result.origin for result in results)),
        tables=shown,
        figures=_write_figures(folder, results),
        protocol=_protocol(results),
    )
    write_atomically(folder.path / "report.html", page)
    return shown


def _write_figures(folder: RunFolder, results: Sequence[Result]) -> list[dict[str, object]]:
    finished = [result for result in results if result.status == OK]
    scored = [result for result in finished if result.accuracy is not None]
    samples = functools.partial(folder.arrays, name="samples")
    drawn = itertools.chain(
        *(draw(scored) for draw in (figures.bars, figures.sweeps, figures.curves, figures.confusions)),
        *(draw(finished, samples) for draw in (figures.embeddings, figures.gallery)),
    )
    simulated = any(result.dataset == "sim" for result in results)
    embedded: list[dict[str, object]] = []
    with matplotlib.rc_context(figures.STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, caption, figure in drawn:
            if simulated:  # on the figure itself, which may be shown without the report
                figure.suptitle("Simulated data")
            for suffix in ("pdf", "png"):
                figure.savefig(image := io.BytesIO(), format=suffix, dpi=DPI)
                write_atomically(folder.path / "figures" / f"{name}.{suffix}", image.getvalue())
            png = base64.b64encode(image.getvalue()).decode()
            embedded.append({"png": png, "caption": caption, "width": round(100 * figure.get_figwidth())})
    return embedded


def _protocol(results: Sequence[Result]) -> Table:
    rows = []
    for name, field in FIELDS.items():
        values = grouped(results, lambda run, name=name: str(getattr(run.settings, name)) or "none")  # type: ignore[misc]
        users = {value: ", ".join(dict.fromkeys(run.method for run in runs)) for value, runs in values.items()}
        told_apart = len(set(users.values())) > 1
        text = "; ".join(f"{value} ({who})" if told_apart else value for value, who in users.items())
        rows.append([name, text, field.metadata["help"]])
    notes = [f"Sample rate: {run.sample_rate:g} Hz. Classes: {', '.join(run.classes)}." for run in results]
    notes += [f"Hash of {run.dataset} {part}: {value}" for run in results for part, value in run.hashes.items()]
    notes += [", ".join(f"{name} {version}" for name, version in run.versions.items()) for run in results]
    return Table("Protocol", ["setting", "value", "meaning"], rows, list(dict.fromkeys(notes)))
