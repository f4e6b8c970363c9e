import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxfd as library
from jaxfd.errors import InputError
from jaxfd.methods import METHODS
from jaxfd.methods.source_only import SourceOnly
from jaxfd.workflows import cluster
from jaxfd.workflows.folder import RunFolder
from tests.support import TINY, TINY_FLAGS, read_csv

COMMAND = ("noisy-da", "--method", "noisy_da", *TINY_FLAGS)
pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="these compare runs on CPU devices")


def assert_same_runs(first, second):
    first, second = RunFolder(first), RunFolder(second)
    assert [run.key for run in first.results()] == [run.key for run in second.results()]
    for run in first.results():
        for name, values in first.arrays(run, "weights").items():
            np.testing.assert_allclose(second.arrays(run, "weights")[name], values, atol=1e-5)


def test_five_runs_on_three_devices_match_one_device(jaxfd):
    jaxfd(*COMMAND, "--seeds", 5, "--out", "one")
    program = """
import jaxfd.cli.main, jaxfd.training.sweep as sweep, jaxfd.workflows.cohort as cohort
cohort.CHECKPOINT_SECONDS, placed = 0, sweep.Program.placed
sweep.Program.placed = lambda self, runs: print("devices", self.sharding.num_devices) or placed(self, runs)
jaxfd.cli.main.main()
"""
    command = [sys.executable, "-c", program, *COMMAND, "--seeds", "5", "--width", "5", "--out", "three"]
    printed = subprocess.run(command, env=os.environ | {"JAX_NUM_CPU_DEVICES": "3"}, capture_output=True, check=True)
    assert b"devices 3" in printed.stdout
    assert_same_runs("one", "three")


class Unlucky(SourceOnly):
    """A user's own method. The first job to start it is killed, and the second is pre-empted."""

    def init(self, key, heads, dim):
        for sign in (signal.SIGKILL, signal.SIGUSR2) * ("SUBMITIT_EXECUTOR" in os.environ):
            with contextlib.suppress(FileExistsError):
                Path(sign.name).touch(exist_ok=False)
                os.kill(os.getpid(), sign)
        return {}


def test_jobs_survive_a_kill_and_a_pre_emption_and_merge(jaxfd, tmp_path, monkeypatch):
    monkeypatch.setitem(METHODS, "unlucky", Unlucky())
    command = "noisy-da", *TINY_FLAGS, "--method", "unlucky", "--seeds", 6
    jaxfd(*command, "--out", "here")
    jaxfd(*command, "--out", "my jobs", "--jobs", 2, "--cluster", "local")
    assert len(list(tmp_path.glob("my jobs/jobs/*_log.out"))) == 3
    assert any("Requeued" in log.read_text() for log in tmp_path.glob("my jobs/jobs/*_log.out"))
    assert [row["status"] for row in read_csv(tmp_path / "my jobs/results.csv")] == ["ok"] * 6
    assert_same_runs("here", "my jobs")


def test_slurm_gets_one_array_and_its_refusal_is_shown(refused, tmp_path, monkeypatch):
    """A made-up `sbatch` keeps the script that it is given."""
    for name in ("sbatch", "srun"):
        (tmp_path / name).write_text('#!/bin/sh\ncp "$1" sent.sh\necho invalid partition >&2\nexit 1\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    options = "--jobs", 3, "--out", "out", "--job-option", "gpus_per_node=1"
    assert "invalid partition" in refused(*COMMAND, *options, "slurm_partition=fast")
    lines = set((tmp_path / "sent.sh").read_text().splitlines())
    assert {"#SBATCH --array=0-2%3", "#SBATCH --partition=fast", "#SBATCH --gpus-per-node=1"} <= lines
    assert "submitit cannot use this cluster" in refused(*COMMAND, *options, "colour=red")
    assert "--jobs must be 1 or more" in refused(*COMMAND, "--jobs", 0)


def test_a_job_that_outlives_its_command_blocks_the_folder_or_is_void():
    folder = RunFolder("out")
    with folder.claimed():
        folder.jobs.mkdir()
        folder.ticket.write_text("old")
    with folder.job_lock(0), pytest.raises(InputError, match="another command is writing"):
        library.run_study(library.Study(["sim_A_B"], settings=TINY), "out")
    with folder.claimed():
        cluster._Work(0, set(), lambda: pytest.fail("a void job planned its runs"), {}, None, folder, "old")()
