"""Whole commands as users run them, each in a new process, on simulated data."""

import argparse
import csv
import functools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.io import wavfile

import jaxfd
from experiments.benchmark.steps import CLASSES, STEPS, setup, theirs
from experiments.benchmark.timing import DEVICE, milliseconds, race
from experiments.benchmark.torch_peers import Peer
from jaxfd.cli.flags import flag
from jaxfd.datasets.builtin import sim
from jaxfd.io.tables import Table

RATE = 51_200
CLASSICAL = ("svm", "tca", "jda", "bda", "gfk")
# A child's `ru_maxrss` starts from its parent's size, and Linux's own high-water mark does not.
PROGRAM = """
import atexit, pathlib, jaxfd.cli.main
atexit.register(lambda: pathlib.Path("status").write_text(pathlib.Path("/proc/self/status").read_text()))
jaxfd.cli.main.main()
"""


def _jaxfd(home: Path, *words: object) -> list[str]:
    """Seconds and peak megabytes of a command whose caches and files are all in `home`."""
    caches = {"TFDS_DATA_DIR": str(home / "data"), "JAX_COMPILATION_CACHE_DIR": str(home / "compiled")}
    caches["PYTHONDONTWRITEBYTECODE"] = ""  # an installed package has its bytecode
    command, started = [sys.executable, "-c", PROGRAM, *map(str, words)], time.perf_counter()
    subprocess.run(command, cwd=home, env=os.environ | caches, stdout=subprocess.DEVNULL, check=True)
    seconds, kilobytes = time.perf_counter() - started, (home / "status").read_text().partition("VmHWM:")[2].split()[0]
    return [f"{seconds:.2f}", f"{int(kilobytes) / 1e3:,.0f}"]


def _spent(folder: Path) -> list[str]:
    with (folder / "results.csv").open() as file:
        rows = list(csv.DictReader(file))
    return [f"{sum(float(row[name]) for row in rows):.1f}" for name in ("compile_seconds", "train_seconds")]


def commands(args: argparse.Namespace) -> Table:
    study = "noisy-da", "--method", "noisy_da", "--seeds", 1
    tenfold = "--windows-per-class", 2000, "--test-windows-per-class", 1000
    cases = {
        "--help": ("--help",),
        "prepare sim": ("prepare", "sim"),
        "one step, cold": (*study, "--steps", 1),
        "one step, warm": (*study, "--steps", 1),
        "noisy-da, one run, warm": study,
        "report": ("report", "4"),
        "the five classical methods": ("noisy-da", "--seeds", 1, "--method", *CLASSICAL),
        "the same with ten times the windows": ("noisy-da", "--seeds", 1, "--method", *CLASSICAL, *tenfold),
        "50 classical runs": ("noisy-da", "--seeds", 10, "--method", *CLASSICAL),
        "their report": ("report", "8"),
    }
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for number, (name, words) in enumerate(cases.items()):
            home, trains = Path(scratch), words[0] == "noisy-da"
            whole = _jaxfd(home, *words, "--out", number) if trains else _jaxfd(home, *words)
            rows.append([name, *whole, *(_spent(home / str(number)) if trains else ["", ""])])
    return Table("Whole commands", ["command", "s", "peak MB", "of it compiling, s", "training, s"], rows, [])


def cold_sweep(args: argparse.Namespace) -> Table:
    """At the paper's sizes on CWRU, with as many windows in all. PyTorch's steps are timed before and after."""
    (recipe, data), seeds, steps = setup("noisy_da", {}), args.seeds or (4 if DEVICE == "cpu" else 32), 200
    sizes = {name: recipe.settings[name] for name in ("window", "adapt_batch")}
    for name in ("windows_per_class", "test_windows_per_class"):
        sizes[name] = recipe.settings[name] * CLASSES // len(sim.CLASSES)
    flags = [f"{flag(name)}={value}" for name, value in (sizes | {"steps": steps, "seeds": seeds}).items()]
    peer = {"": theirs(recipe, data, STEPS, Peer())}
    with tempfile.TemporaryDirectory() as scratch:
        before = race(peer, args.rounds)[""].steady
        whole, peak = _jaxfd(Path(scratch), "noisy-da", "--method", "noisy_da", *flags, "--out", "out")
        after, spent = race(peer, args.rounds)[""].steady, _spent(Path(scratch, "out"))
    bare = (before + after) / 2 / STEPS * steps * seeds
    header = ["s", "peak MB", "of it compiling, s", "training, s", "PyTorch's bare steps, s", "ratio"]
    row = [whole, peak, *spent, f"{bare:,.0f}", f"{bare / float(whole):.2f}x"]
    return Table(f"A cold noisy_da command, {seeds} seeds of {steps} steps", header, [row], [])


def _write_wav(path: Path, label: str, condition: str, seconds: int) -> None:
    """Five simulated seconds, repeated, and played at 51.2 kHz."""
    signal = sim.simulate(label, sim.CONDITIONS[condition], seconds=5 * RATE / sim.RATE)
    wavfile.write(path, RATE, np.resize(signal, seconds * RATE))


def prediction(args: argparse.Namespace) -> Table:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        for name, seconds in (("short", 5), ("long", 50)):
            lines = ["path,label,rpm"]
            for label, condition in ((label, condition) for label in sim.CLASSES for condition in "AB"):
                _write_wav(home / f"{name}_{label}_{condition}.wav", label, condition, seconds)
                rpm = sim.CONDITIONS[condition].rpm * RATE / sim.RATE
                lines.append(f"{name}_{label}_{condition}.wav,{label if condition == 'A' else ''},{rpm}")
            (home / f"{name}.csv").write_text("\n".join(lines))
        _write_wav(home / "hour.wav", "ball", "B", 3600)
        for count in (10, 100):
            (home / str(count)).mkdir()
            for number in range(count):
                (home / str(count) / f"{number}.wav").hardlink_to(home / "short_ball_B.wav")
        cases = {
            "fit, 8 files of 5 s, cold": ("fit", "short.csv", "--out", "model"),
            "fit, 8 files of 50 s": ("fit", "long.csv", "--out", "other"),
            "predict, 5 s": ("predict", "model", "short_ball_B.wav"),
            "predict, a folder of 10 such files": ("predict", "model", "10"),
            "predict, a folder of 100": ("predict", "model", "100"),
            "predict, an hour": ("predict", "model", "hour.wav"),
            "export": ("export", "model"),
        }
        rows = [[name, *_jaxfd(home, *words)] for name, words in cases.items()]
    return Table("Fit and predict at 51.2 kHz", ["command", "s", "peak MB"], rows, [])


def diagnosis(args: argparse.Namespace) -> Table:
    """The times do not depend on the samples, unless their speed drifts."""
    rows, rng, facts = [], np.random.default_rng(0), ("--rpm", 1797, "--bearing-type", 6205)
    for rate in (12_000, 25_600, RATE):
        signal = rng.normal(size=10 * rate).astype(np.float32)
        timing = race({"": functools.partial(jaxfd.diagnose, signal, rate, 1797, "6205")}, 5 * args.rounds)[""]
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch, "files")).mkdir()
            wavfile.write(folder / "0.wav", rate, signal)
            for number in range(1, 1000):
                (folder / f"{number}.wav").hardlink_to(folder / "0.wav")
            commands = ["files/0.wav"], ["files/0.wav"], ["files"], ["files", "--out", "report"]
            seconds = [
                _jaxfd(Path(scratch), "diagnose", *words, *facts)[0] for words in commands[: 4 if rate == RATE else 3]
            ]
        rows.append([f"{rate:,}", milliseconds(timing.steady), *seconds, ""][:6])
    header = ["Hz", "jaxfd.diagnose, ms", "one file, cold, s", "warm, s", "1,000 files, s", "with a report, s"]
    return Table("Diagnosing 10 s recordings", header, rows, [])
