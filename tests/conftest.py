import functools
import http.server
import os
import threading
from pathlib import Path

import pytest
import submitit  # noqa: F401  # importing it closes existing log handlers, so it must come before absl has one

from jaxfd.cli import process
from jaxfd.cli.main import main

process.configure()


@pytest.fixture(autouse=True)
def data_dir(tmp_path, monkeypatch):
    """No test touches the user's prepared datasets or working directory."""
    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent.parent))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "tfds"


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
def server(tmp_path):
    """A loopback web server for `server.folder`. It logs `requests`, refuses the first `failures` of them, and hangs
    up after `cut_at` bytes."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(self.path.lstrip("/"))
            if len(served.requests) <= served.failures:
                self.send_error(503)
            else:
                super().do_GET()

        def copyfile(self, source, destination):
            destination.write(source.read()[: served.cut_at])

        def log_message(self, *unused):
            pass

    folder = tmp_path / "served"
    folder.mkdir()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as served:
        served.folder, served.url = folder, f"http://127.0.0.1:{served.server_port}/"
        served.requests, served.failures, served.cut_at = [], 0, None
        threading.Thread(target=served.serve_forever, daemon=True).start()
        yield served
        served.shutdown()
