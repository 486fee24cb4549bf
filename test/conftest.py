import json
import os
import re
import shutil
import subprocess
import threading
import time
from base64 import b64decode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from hypothesis import settings
from platformdirs import user_cache_path

from airforesight.cli.main import main
from airforesight.engine.manifest import ModelFolder
from airforesight.nodes.bringup import loopback_environment

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# Before any test can start DDS. rclpy checks field types only when asked to.
_environment = loopback_environment(os.environ) | {"ROS_PYTHON_CHECK_FIELDS": "1"}
os.environ.clear()
os.environ.update(_environment)
# Downloaded models outlast a test's private cache.
os.environ.setdefault("HF_HOME", str(user_cache_path("huggingface")))


@pytest.fixture(scope="session")
def nano():
    return ModelFolder.open("nano")


@pytest.fixture
def ask(capfd):
    """Runs a command that must succeed, and gives its JSON."""

    def run(*arguments):
        capfd.readouterr()
        assert main([*map(str, arguments), "--json"]) == 0, capfd.readouterr().err
        return json.loads(capfd.readouterr().out)

    return run


@pytest.fixture
def server():
    """A chat API on loopback that gives `reply` with `status` after `delay_s`, and keeps what it was asked.

    The reply may be a function of the request. If `respond` returns a status and a body for one, they are sent instead.
    """
    state = SimpleNamespace(reply="", status=200, delay_s=0.0, asked=[], respond=lambda _: None)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            state.asked.append(asked := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            message = {"content": state.reply(asked) if callable(state.reply) else state.reply, "role": "assistant"}
            body = {"choices": [{"message": message}], "key": self.headers["Authorization"]}
            time.sleep(state.delay_s)
            status, body = state.respond(asked) or (state.status, body)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listening:
        state.url = f"http://127.0.0.1:{listening.server_port}/v1"
        threading.Thread(target=listening.serve_forever, args=(0.02,), daemon=True).start()
        yield state
        listening.shutdown()


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


@pytest.fixture
def browse(tmp_path):
    """Opens a page in headless Chromium, which can reach no host, and gives the value of a JavaScript expression."""
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")

    def evaluate(page, expression):
        probe = f"""<script>onload = () => {{
            const value = JSON.stringify({expression});
            document.documentElement.textContent = btoa(encodeURIComponent(value));
        }}</script>"""
        (probed := tmp_path / "probed.html").write_text(page.read_text() + probe)
        options = ["--headless", "--dump-dom", f"--user-data-dir={tmp_path}/browser", "--disable-background-networking"]
        options += ["--host-resolver-rules=MAP * ~NOTFOUND", *["--no-sandbox"] * (os.geteuid() == 0)]
        dom = subprocess.run(["chromium", *options, probed.as_uri()], capture_output=True, text=True, check=True).stdout
        return json.loads(unquote(b64decode(re.search(r'<html lang="en">([\w+/=]+)</html>', dom)[1])))

    return evaluate
