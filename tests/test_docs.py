import doctest
import importlib
import re
import runpy
from pathlib import Path

import pytest

from jaxfd import __all__, methods
from jaxfd.cli.flags import flag
from jaxfd.diagnosis.fit import fit_recipe
from jaxfd.runs.settings import FIELDS
from tests.support import TINY_FLAGS, read_csv

DOCS = Path(__file__).parent.parent / "docs"


def example(name, page):
    """Run an example that a page shows in full."""
    path = DOCS / "examples" / f"{name}.py"
    assert path.read_text().split('"""\n\n', 1)[1] in (DOCS / page).read_text(encoding="utf-8")
    return runpy.run_path(str(path))


def test_mmd_as_a_loss():
    assert example("flax_loss", "mmd.md")["loss"] < 0.2


def test_drift():
    found = example("drift_test", "mmd.md")
    assert found["drifted"].p_value < 0.01 < found["steady"].p_value


def test_a_method_from_another_project(jaxfd):
    results = example("my_method", "studies.md")["results"]
    assert [(run.status, "mean_gap" in run.curve[0]) for run in results] == [("ok", False)] * 2 + [("ok", True)] * 2
    assert "mean_match" in jaxfd("report", "runs/mean_match")


def test_your_own_network_on_arrays():
    assert len((DOCS / "examples/own_network.py").read_text().splitlines()) <= 20
    accuracy = example("own_network", "training.md")["accuracy"]
    assert accuracy["cnn"].shape == (8,)
    assert accuracy["cnn"].mean() < 0.7
    assert accuracy["mkmmd"].min() > 0.95


def test_the_pure_functions_under_scan_and_vmap():
    found = example("own_loop", "training.md")
    assert found["losses"]["mmd"].shape == (4, 200)
    assert found["accuracy"].min() > 0.95


def test_your_own_network_in_a_study_from_the_shell(jaxfd):
    example("my_network", "training.md")
    (command,) = re.findall(r"^jaxfd (noisy-da --plugin .*)$", (DOCS / "training.md").read_text(encoding="utf-8"), re.M)
    words = command.replace("docs/", f"{DOCS}/").split()
    table = jaxfd(*words, *TINY_FLAGS, "--seeds", 1)
    assert "network=cnn" in table
    assert "network=strided" in table


def test_from_one_file_to_a_tuned_table_in_two_commands(jaxfd):
    example("my_paper", "tuning.md")
    study, report = re.findall(r"^jaxfd (.*)$", (DOCS / "tuning.md").read_text(encoding="utf-8"), re.M)
    assert "oracle %" in jaxfd(*study.replace("docs/", f"{DOCS}/").split(), *TINY_FLAGS, "--seeds", 2)
    assert "loses to the oracle" in jaxfd(*report.split())
    table = Path("runs/paper/tables/methods.tex").read_text()
    assert re.findall(r"^(\w+) & ", table, re.M) == ["method", "cnn", "mkmmd", "moments"]
    assert all(text in table for text in (r"\textbf", "no target label", "Holm", "simulated"))
    assert Path("runs/paper/figures/ranks.pdf").exists()


def test_a_pipeline_in_a_grid_search():
    assert example("pipeline", "tuning.md")["accuracy"] > 0.95


def test_the_tutorial(jaxfd, refused, tmp_path):
    jaxfd("example", "pumps")
    assert "is not empty" in refused("example", "pumps")
    jaxfd("diagnose", "pumps/route.csv", "--out", "checked")
    assert (
        "simulated pump: damage on the outer race, since 3 Feb 2025 (growing)"
        in Path("checked/report.html").read_text()
    )
    jaxfd("fit", "pumps/recordings.csv", "--out", "model", "--seeds", 1, *TINY_FLAGS)
    assert [row["path"] for row in read_csv(tmp_path / "model/verdicts.csv")] == [
        f"simulated_pump_{n}.csv" for n in "1234"
    ]
    assert "simulated_next_week.csv" in jaxfd("predict", "model", "pumps/simulated_next_week.csv")


@pytest.mark.parametrize(
    "module",
    ["mmd.estimators", "mmd.two_sample", "signal.images", "signal.bearings", "runs.scores", "studies.significance"],
)
def test_docstrings(module):
    failed, attempted = doctest.testmod(importlib.import_module(f"jaxfd.{module}"))
    assert (failed, bool(attempted)) == (0, True)


@pytest.mark.parametrize("command", ["noisy-da", "mkdcan"])
def test_help_lists_every_setting(command, jaxfd, capsys):
    with pytest.raises(SystemExit):
        jaxfd(command, "--help")
    text = capsys.readouterr().out
    assert all(flag(name) in text for name in FIELDS)


def test_fits_help_has_what_matters_with_its_true_defaults(jaxfd, capsys):
    with pytest.raises(SystemExit):
        jaxfd("fit", "--help")
    text, settings = " ".join(capsys.readouterr().out.partition("options:")[2].split()), fit_recipe(None, {}).settings
    shown = {name: re.search(rf" {flag(name)} [A-Z]+ .*?\(default: (.*?)\)", text) for name in FIELDS}
    defaults = {name: found[1] for name, found in shown.items() if found and name not in ("window", "healthy")}
    assert defaults == {name: str(settings[name]) for name in defaults}
    assert {"network", "steps", "turns"} <= defaults.keys()
    assert not any(shown[name] for name in ("fifth_bearing", "image_size", "snr_db", "fold"))


def test_the_reference_is_current_and_has_every_public_name():
    script = runpy.run_path(str(DOCS / "write_api.py"))
    assert script["page"]() == (DOCS / "api.md").read_text(encoding="utf-8"), "run python docs/write_api.py"
    listed = {name for names in script["SECTIONS"].values() for name in names.split()}
    assert {*__all__, *(f"methods.{name}" for name in methods.__all__)} <= listed


def test_every_link_leads_to_a_file_and_a_heading():
    def headings(page):
        titles = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    for page in [*DOCS.glob("*.md"), *DOCS.parent.glob("*.md")]:
        for file, heading in re.findall(r"\]\((?!https?:)([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
            linked = page.parent / file if file else page
            assert linked.exists(), (page.name, file)
            assert not heading or heading in headings(linked), (page.name, file, heading)
