"""Tables of the settings that a label-free score chooses, beside those that the target's labels would."""

from collections.abc import Sequence

import numpy as np

from jaxfd.groups import grouped
from jaxfd.io.tables import Table
from jaxfd.runs.label_free import MEANINGS
from jaxfd.runs.record import RunRecord, variant_text
from jaxfd.runs.scores import percent
from jaxfd.studies import tables
from jaxfd.studies.comparison import Comparison
from jaxfd.studies.selection import ORACLE, choices, chosen_runs, condition, losses_to_the_oracle
from jaxfd.studies.summary import Row, summarise

ORACLE_NOTE = "The oracle chooses by the target's own test labels. It is a ceiling, not a result."


def choice_note(score: str) -> str:
    return f"Settings were chosen for each task and method by {MEANINGS[score]}, with no target label."


def tuned_table(results: Sequence[RunRecord], comparison: Comparison) -> Table:
    score, reference = comparison.select, comparison.reference
    ours, best = choices(results, score), choices(results, ORACLE)
    runs = chosen_runs(ours)
    rows = summarise(runs, reference)
    ceilings = {(row.task, row.method, row.variant): row for row in summarise(chosen_runs(best))}
    places = [(row.task, row.method, row.variant) for row in rows]
    oracles = [ceilings.get(place) for place in places]

    columns = tables.accuracy_columns(rows, reference)
    first = {name: columns.pop(name) for name in ("task", "method", "setting")}
    chosen = [
        variant_text(ours[at].setting) + (" (a tie)" if ours[at].tied else "") if at in ours else "" for at in places
    ]
    oracle = {
        "oracle's choice": [variant_text(best[at].setting) if at in best else "" for at in places],
        "oracle %": [percent(row.accuracy) if row else "" for row in oracles],
        "lost": list(map(_lost, rows, oracles, strict=True)),
    }
    notes = [choice_note(score), f"{ORACLE_NOTE} 'lost' is how many points the choice falls short of it."]
    if any(choice.tied for choice in ours.values()):
        notes.append("A tie goes to the lowest value.")
    for task, method in dict.fromkeys(
        (run.task, run.method) for run in results if (run.task, run.method, condition(run.variant)) not in ours
    ):
        notes.append(
            f"{task} {method} is left out: each of its settings has a run with no {score} score, "
            "since it failed, has no split, or was made by jaxfd 0.1."
        )
    notes += tables.accuracy_notes(runs, rows, reference)
    return tables.table_of(tables.title_of(results), first | {f"chosen by {score}": chosen} | columns | oracle, notes)


def _lost(ours: Row, oracle: Row | None) -> str:
    if not (oracle and oracle.accuracy and ours.accuracy):
        return ""
    return f"{100 * (oracle.accuracy.mean - ours.accuracy.mean):.2f}"


def scores_table(results: Sequence[RunRecord]) -> Table | None:
    """None if there was nothing to choose among."""
    losses = {score: found for score in MEANINGS if (found := losses_to_the_oracle(results, score))}
    if not losses:
        return None
    tasks, rows = list(dict.fromkeys(task for found in losses.values() for task, _, _ in found)), []
    for score, found in losses.items():
        by_task = grouped(found.items(), lambda item: item[0][0])
        means = [np.mean([loss for _, loss in by_task[task]]) if task in by_task else None for task in tasks]
        cells = [*means, np.mean(list(found.values())), max(found.values())]
        rows.append([score, *("" if loss is None else f"{100 * loss:.2f}" for loss in cells), str(len(found))])
    notes = ["Each task's figure is a mean over the methods that had settings to choose among.", ORACLE_NOTE]
    title = f"Points that each label-free score loses to the oracle{tables.simulated_mark(results)}"
    return Table(title, ["score", *tasks, "mean", "worst", "choices"], rows, notes)
