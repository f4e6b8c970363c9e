"""Write the accuracy tables and the README's figure from the stored rows: `python -m experiments.reproduce.tables`."""

from pathlib import Path

from experiments.pages import write_block
from experiments.reproduce import claims, figure
from experiments.reproduce.comparisons import COMPARISONS, RESULTS, Comparison, Contender
from jaxfd.groups import grouped
from jaxfd.io.tables import Table, markdown
from jaxfd.runs.scores import percent

PAGE = RESULTS.parent.parent / "BENCHMARKS.md"


def _difference(contender: Contender, reference: Contender) -> str:
    shared = len(contender.on(*reference.tasks).tasks)
    extent = f" on {shared} of {len(reference.tasks)} tasks" if 0 < shared < len(reference.tasks) else ""
    return percent(contender.less(reference), "+") + extent


def _cells(contender: Contender, reference: Contender, tasks: list[str]) -> list[str]:
    accuracy = contender.on(*reference.tasks).accuracy()
    return [
        *(percent(contender.on(task).accuracy()) for task in tasks),
        percent(contender.accuracy_beside(reference)),
        "" if contender is reference else _difference(contender, reference),
        str(accuracy.seeds if accuracy else 0) if contender.origin else "",
    ]


def _notes(contenders: dict[str, Contender]) -> list[str]:
    measured = [label for label in contenders if contenders[label].origin]
    *others, commonest = sorted(
        grouped(measured, lambda label: contenders[label].origin).items(), key=lambda pair: len(pair[1])
    )
    origins = [commonest[0], *(f"{', '.join(labels)}: {origin}" for origin, labels in others)]
    failures = [
        f"{task} {label} seed {seed} diverged"
        for label, contender in contenders.items()
        for (task, seed), score in contender.scores.items()
        if score is None
    ]
    return ["; ".join(origins), *failures]


def table(comparison: Comparison, results: Path = RESULTS) -> Table:
    """Tasks or contenders go down the page, whichever there are more of."""
    contenders = comparison.contenders(results)
    reference = contenders[comparison.reference]
    tasks = reference.tasks if comparison.by_task and len(reference.tasks) > 1 else []
    lines = [
        ["", *tasks, "mean", f"less {comparison.reference}", "seeds"],
        *([label, *_cells(contender, reference, tasks)] for label, contender in contenders.items()),
    ]
    header, *rows = map(list, zip(*lines, strict=True)) if len(tasks) > len(contenders) else lines
    return Table(comparison.title, header, rows, _notes(contenders))


def blocks() -> dict[str, str]:
    """The page's generated parts, by name. A comparison that has not been run has none."""
    tables = {name: table(one) for name, one in COMPARISONS.items() if one.reference in one.contenders()}
    return {name: markdown(one).strip() for name, one in (tables | {"claims": claims.table()}).items()}


if __name__ == "__main__":
    for name, text in blocks().items():
        write_block(PAGE, name, text)
    figure.write()
