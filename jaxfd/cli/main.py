"""The `jaxfd` command."""

import argparse
from collections.abc import Sequence

from jaxfd.cli import diagnose, prepare, process, report, study


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("jaxfd", description="Diagnose bearing faults across operating conditions.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, text: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=text, description=text)

    noisy_da = command("noisy-da", "run a study with the noisy-label paper's network and settings")
    study.add_flags(noisy_da, "noisy_da", "noisy_da", [study.Grid(["sim_A_B"])])
    mkdcan = command("mkdcan", "run a study with the GADF-DFT paper's network and settings")
    study.add_flags(mkdcan, "mkdcan", "mkdcan", [study.Grid(["sim_A+C_B"])])
    report.add_flags(command("report", "write a run folder's tables, figures and report.html"))
    diagnose.add_example(command("example", "write simulated recordings and a manifest to try fit on"))
    diagnose.add_fit(command("fit", "train on your own recordings, and give a verdict on each unlabelled one"))
    diagnose.add_predict(command("predict", "give a verdict on each file"))
    diagnose.add_export(command("export", "write a model as a jax.export file"))
    prepare.add_flags(command("prepare", "convert raw files to TFDS; other commands also do so on first use"))
    process.run(parser, argv)
