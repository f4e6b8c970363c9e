import functools
import http.server
import importlib.metadata
import os
import re
import shutil
import tempfile
import threading
import time
from pathlib import Path

import pytest
import submitit  # noqa: F401  # importing it closes existing log handlers, so it must come before absl has one

from jaxfd.cli import process
from jaxfd.cli.main import main

QUICK_COMPILES = "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1"
if importlib.metadata.version("jaxlib").startswith("0.10."):  # later ones refuse this flag
    QUICK_COMPILES += " --xla_cpu_use_fusion_emitters=false"


SLOW = [
    r"every_study_runs\[(?!noisy_methods)",
    # Left quick: the cheap methods on raw windows, and one method for the spectrum, the orders and the images.
    r"with_every_front_end\[(?!(svm|tca|jda|bda|gfk|noisy_da|cnn_noisy|dnn)-raw|svm-spectrum|order_da-orders|mkdcan-gadf)",
    r"source_only_fails\[(maan|msdan|noisy_da)",
    r"follow_float64\[(whole-median|tiled-.*-(imq|laplacian|energy))",
    r"block_convolution_equals_flax\[(1023|203|700|11)-",
    r"leading_axes_vmap_and_gradients\[gasf",
    r"near_copy_and_its_gradient\[.*600",
    r"curvature_and_bandwidth_gradient\[tiled",
    r"memory_is_linear\[.*20000",
    r"near_copies_and_zero_weights\[.*-(imq|laplacian|energy)",
    r"(shared_classes|under_vmap_and_scan)\[tiled",
    r"equal_sets_and_repeated_rows\[median-(imq|laplacian)",
    "scikit_learns_estimator_checks",
    "those_of_pyts",
    "a_signal_while_preparing",
    "kill_9_then_the_same_command",
    "a_full_disk_is_named",
    "predict_in_a_new_process",
    "any_run_of_a_study_loads",
    "any_method_runs_on_raw_windows",
    r"test_orders.py.*\[unknown",
    "a_healthy_plant_raises_no_alarm",
    "a_real_change_of_speed",
    "real_faults_that_are_quieter",
    "a_home_that_cannot_be_written",
    "from_archives_on_a_server",
    "a_report_needs_only_the_run_folder",
    "a_plugins_jobs_survive",
    "from_a_pretrained_file_with_three_sources",
    "five_runs_on_three_devices",
    "a_cut_entry_of_the_compilation_cache",
    "a_method_from_another_project",
    "from_one_file_to_a_tuned_table",
    "your_own_network_in_a_study_from_the_shell",
    "your_own_network_on_arrays",
    "a_pipeline_in_a_grid_search",
    "options_are_stored_and_swept",
    "options_set_in_init",
    "a_network_in_a_fit_a_saved_model",
    "export_of_an_image_network",
    "adam_brings_its_own_rate",
    "a_manifest_feeds_a_study",
    "a_sitting_ends_on_time",
    "programs_that_compile_side_by_side",
    "an_optimiser_with_a_line_search",
    "the_adaptive_test_finds_clumps",
    "a_manifests_geometry_and_the_reports",
]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if re.search("|".join(SLOW), item.nodeid):
            item.add_marker("slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and time.time() > float(os.environ.get("JAXFD_SLOW_TESTS_UNTIL", "inf")):
        pytest.skip("no time is left for slow tests")


def pytest_configure(config):
    """All the workers, and their children, share one folder of prepared data and compiled programs."""
    if not hasattr(config, "workerinput"):
        shared = tempfile.mkdtemp(prefix="jaxfd-tests-")
        config.add_cleanup(functools.partial(shutil.rmtree, shared, ignore_errors=True))
        os.environ |= {"XDG_CACHE_HOME": shared, "TFDS_DATA_DIR": f"{shared}/tfds"}
        os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # the workers already fill the cores
        # The programs here are small, and optimising their machine code takes longer than running it.
        os.environ["XLA_FLAGS"] = f"{QUICK_COMPILES} {os.environ.get('XLA_FLAGS', '')}"
    process.configure()


@pytest.fixture(autouse=True)
def own_folder_and_tables(tmp_path, monkeypatch):
    """No test touches the working directory, or leaves anything registered."""
    from jaxfd import plugins
    from jaxfd.methods.catalogue import METHODS
    from jaxfd.nn.catalogue import MODULES, NETWORKS

    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent.parent))
    monkeypatch.chdir(tmp_path)
    before = [(table, dict(table)) for table in (METHODS, NETWORKS, MODULES, plugins.LOADED)]
    yield
    for table, entries in before:
        table.clear()
        table.update(entries)


@pytest.fixture
def data_dir(tmp_path, monkeypatch):
    """An empty folder for prepared data, in place of the shared one."""
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    return tmp_path / "tfds"


@pytest.fixture
def short_resnet(monkeypatch):
    """One narrow stage in place of four, for tests that are not about the trunk's size."""
    from jaxfd.nn import resnet
    from jaxfd.training import program

    monkeypatch.setattr(resnet, "STAGE_CHANNELS", (8,))
    monkeypatch.setattr(resnet, "BRANCH_CHANNELS", 8)
    monkeypatch.setattr(program, "code", program.Code)  # so that no other test is given these programs


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("JAXFD_TEST_DATA"):
        pytest.skip("JAXFD_TEST_DATA does not name a folder of real recordings")
    return Path(os.environ["JAXFD_TEST_DATA"])


@pytest.fixture
def jaxfd(capsys):
    """Run a command in this process, and return what it printed on stdout."""

    def run(*words):
        capsys.readouterr()
        main([str(word) for word in words])
        return capsys.readouterr().out

    return run


@pytest.fixture
def refused(jaxfd, capsys):
    """Run a command that must fail, and return its message."""

    def run(*words):
        with pytest.raises(SystemExit) as stop:
            jaxfd(*words)
        assert stop.value.code == 1
        return capsys.readouterr().err

    return run


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback web server for `server.folder`. It logs `requests`, and hangs up after `cut_at` bytes. Its first
    answers are its `troubles`: a status, "stall", or "whole" to ignore a range."""
    monkeypatch.setattr("jaxfd.io.download.PAUSES", (0, 0, 0))
    monkeypatch.setattr("jaxfd.io.download.TIMEOUT_SECONDS", (5, 1))

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(name := self.path.lstrip("/"))
            trouble = served.troubles.pop(0) if served.troubles else None
            if isinstance(trouble, int) or "python" in self.headers["User-Agent"] or not (folder / name).is_file():
                return self.send_error(trouble or (403 if (folder / name).is_file() else 404))
            data = (folder / name).read_bytes()
            start = 0 if trouble == "whole" else int(self.headers.get("Range", "bytes=0-")[6:-1])
            if start >= len(data):
                return self.send_error(416)
            served.starts.append(start)
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(data) - start))
            self.send_header("Content-Range", f"bytes {start}-{len(data) - 1}/{len(data)}")
            self.end_headers()
            self.wfile.write(data[start:][: 100 if trouble == "stall" else served.cut_at])
            if trouble == "stall":
                self.rfile.read(1)  # until the client gives up

        def log_message(self, *unused):
            pass

    folder = tmp_path / "served"
    folder.mkdir()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.folder, served.url = folder, f"http://127.0.0.1:{served.server_port}/"
        served.requests, served.starts, served.troubles, served.cut_at = [], [], [], None
        threading.Thread(target=served.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        yield served
        served.shutdown()
