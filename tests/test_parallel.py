import os
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxfd as library
from jaxfd.errors import InputError
from jaxfd.runs.folder import RunFolder
from jaxfd.studies import cluster
from tests.children import EAGER_CHECKPOINTS, Child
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
    setup = """
import jax, jaxfd.training.sweep as sweep
jax.config.update("jax_num_cpu_devices", 3)
placed = sweep.Program.placed
sweep.Program.placed = lambda self, runs: print("devices", self.code.mesh.size) or placed(self, runs)
"""
    status, printed = Child(
        *COMMAND, "--seeds", 5, "--width", 5, "--out", "three", setup=EAGER_CHECKPOINTS + setup
    ).wait()
    assert (status, "devices 3" in printed) == (0, True)
    assert_same_runs("one", "three")


UNLUCKY = """
import contextlib, os, signal
from pathlib import Path

import flax.linen as nn

import jaxfd
from jaxfd.methods import Method, register


class Unlucky(Method):
    "The first job to start it is killed, and the second is pre-empted."

    def init(self, key, heads, dim):
        for sign in (signal.SIGKILL, signal.SIGUSR2) if "SUBMITIT_EXECUTOR" in os.environ else ():
            with contextlib.suppress(FileExistsError):
                Path(sign.name).touch(exist_ok=False)
                os.kill(os.getpid(), sign)
        return {}


class Small(nn.Module):
    @nn.compact
    def __call__(self, rows):
        return nn.Dense(4)(rows)


register("unlucky", Unlucky())
jaxfd.register_network("small", Small())
"""


def test_a_plugins_jobs_survive_a_kill_and_a_pre_emption_and_merge(jaxfd, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "POLL_SECONDS", 0.2)
    Path("mine.py").write_text(UNLUCKY)
    command = "noisy-da", *TINY_FLAGS, "--plugin", "mine.py", "--method", "unlucky", "--network", "small", "--seeds", 6
    table = jaxfd(*command, "--out", "here")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "6,7")
    setup = "--job-option", "local_setup=touch gpu$CUDA_VISIBLE_DEVICES"
    jaxfd(*command, "--out", "my jobs", "--jobs", 2, "--cluster", "local", *setup)
    assert sorted(path.name for path in tmp_path.glob("gpu*")) == ["gpu6", "gpu7"]
    assert len(list(tmp_path.glob("my jobs/jobs/*_log.out"))) == 3
    assert any("Requeued" in log.read_text() for log in tmp_path.glob("my jobs/jobs/*_log.out"))
    assert [row["status"] for row in read_csv(tmp_path / "my jobs/results.csv")] == ["ok"] * 6
    assert_same_runs("here", "my jobs")
    assert jaxfd(*command, "--out", "my jobs") == table.replace("here", "my jobs")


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
        cluster._Work(0, {}, lambda: pytest.fail("a void job planned its runs"), None, None, folder, "old")()
