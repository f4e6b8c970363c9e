"""Write the API reference from the docstrings: `python docs/write_api.py`."""

import ast
import functools
import inspect
import re
import textwrap
from pathlib import Path
from typing import Any

import jaxfd

PAGE = Path(__file__).parent / "api.md"
LINE = 120
INTRODUCTION = """# API reference

Every public name, as `python docs/write_api.py` writes it from the docstrings. What is not here, or on another page,
may change. Settings are named as the flags are, with underscores: `jaxfd noisy-da --help` lists them.
"""
# A class is followed by those of its members that are public.
SECTIONS = {
    "[Diagnosing with no labels](diagnose.md)": "diagnose Diagnosis Diagnosis.faults Bearing Bearing.orders",
    "[Your own machine](own-machine.md)": (
        "fit load Model Model.classes Model.predict Model.predict_file Model.probabilities Model.save "
        "Verdict read_signal"
    ),
    "[Studies](studies.md)": "Study run_study Results Results.table Results.to_pandas write_report Access Cluster",
    "[Your own network](training.md)": (
        "train Runs Runs.probabilities Runs.features Runs.diverged "
        "Classifier Classifier.fit Classifier.predict_proba Classifier.score "
        "Trainer Trainer.of Trainer.init Trainer.step Trainer.probabilities TrainingData TrainingData.of "
        "front_end Windows Windows.of register_network load_plugin"
    ),
    "[Your own method](studies.md#adding-a-method)": (
        "methods.register methods.Method methods.Method.penalties methods.Method.init methods.Method.first_state "
        "methods.Method.next_state methods.Method.edited methods.View"
    ),
    "[The MMD](mmd.md)": "mk_mmd lmmd joint_mmd mmd_test",
    "[Encodings](methods.md#gadf-dft-and-mkdcan)": "gadf gasf recurrence_plot gadf_dft gasf_dft recurrence_plot_dft",
    "Errors": "InputError JaxfdWarning",
}
NEVER_BUILT_BY_HAND = ("Model", "Results", "Trainer", "TrainingData")
HAVE_A_CONSTRUCTOR = ("Bearing", "Classifier")  # the other classes show their fields


def _parameter(parameter: inspect.Parameter) -> inspect.Parameter:
    """Annotations, and defaults that are objects, print differently from one version of JAX to the next."""
    is_plain = parameter.default is parameter.empty or not re.search(r"\w\(|<", repr(parameter.default))
    return parameter.replace(annotation=parameter.empty, default=parameter.default if is_plain else ...)


def _call(name: str, callable_: Any) -> str:
    parameters = inspect.signature(callable_).parameters.values()
    signature = inspect.Signature([_parameter(parameter) for parameter in parameters if parameter.name != "self"])
    return textwrap.fill(f"{name}{signature}".replace("Ellipsis", "..."), LINE, subsequent_indent="    ")


def _fields(kind: type) -> list[str]:
    """As the source has them, with their comments."""
    source = inspect.getsource(kind)
    lines, (definition,) = source.splitlines(), ast.parse(source).body
    assert isinstance(definition, ast.ClassDef) and ast.get_docstring(definition), f"{kind} has no docstring"
    declared = [node for node in definition.body[1:] if isinstance(node, ast.AnnAssign | ast.Expr)]
    return [line for node in declared for line in lines[node.lineno - 1 : node.end_lineno]]


def _usage(name: str, found: Any) -> str:
    if isinstance(found, property | functools.cached_property) or name in NEVER_BUILT_BY_HAND:
        return ""
    if inspect.isclass(found) and issubclass(found, Exception):
        return f"class {name}({found.__bases__[0].__name__})"
    if inspect.isclass(found) and name not in HAVE_A_CONSTRUCTOR:
        return "\n".join([f"class {name}:", *_fields(found)])
    return _call(name, found)


def _described(docstring: str) -> str:
    """Arguments become a list, and examples become code."""
    text = re.sub(r"\n {8}", " ", docstring).replace("Args:\n", "")
    text = re.sub(r"^Returns:\n {4}(.)", lambda first: f"Returns {first[1].lower()}", text, flags=re.M)
    text = re.sub(r"^ {4}(\w+): ", r"- `\1`: ", text, flags=re.M)
    return re.sub(r"^>>> .*(\n.+)*", "```pycon\n\\g<0>\n```", text, flags=re.M)


def _entry(name: str) -> str:
    found = functools.reduce(getattr, name.split("."), jaxfd)
    is_member = "." in name.removeprefix("methods.")
    usage, docstring = _usage(name, found), inspect.getdoc(found)
    assert docstring, f"{name} has no docstring"
    parts = [f"{'####' if is_member else '###'} `{name}`", usage and f"```text\n{usage}\n```", _described(docstring)]
    return "\n\n".join(filter(None, parts)) + "\n"


def page() -> str:
    sections = [[f"## {title}\n", *map(_entry, names.split())] for title, names in SECTIONS.items()]
    return "\n".join([INTRODUCTION, *(part for section in sections for part in section)])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
