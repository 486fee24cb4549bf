"""`send`, `doctor` and the Python client, against a running stack."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from airforesight.errors import InputError
from airforesight.flight.goal import Outcome
from airforesight.nodes.checkup import Checkup
from airforesight.nodes.client import Client
from live_stack import live

MARKUP = """Find the </script><img src=x onerror="document.title='run'"> <b>piano</b> &amp; {data}"""


def command(*arguments):
    return subprocess.Popen(
        [sys.executable, "-m", "airforesight", *arguments, "--json"], stdout=subprocess.PIPE, text=True
    )


def finished(process):
    out, _ = process.communicate(timeout=90)
    return process.returncode, out and json.loads(out)


def test_a_stack_is_checked_and_commanded_and_flies_on_without_its_recorder(tmp_path, ask, browse):
    with live(tmp_path, {"recorder": {"folder": str(tmp_path / "bags")}}) as operator:
        namespace = operator.get_namespace()
        for name in ("recorder: recording", "mission: nodes"):
            operator.wait(lambda name=name: name in operator.diagnostics and operator.diagnostics[name].message == "OK")
        with Client(namespace=namespace) as client:
            unknown = client.navigate(MARKUP)
            assert (unknown.outcome, unknown.path_length_m) == (Outcome.NOT_FOUND, 0)
            assert not client.pause()

            code, checked = finished(command("doctor", "--namespace", namespace))
            verdicts = {each["check"]: each["verdict"] for each in checked["checks"]}
            assert (code, verdicts["stack"], verdicts["engine"]) == (0, "ok", "ok"), str(checked)
            assert sum(name.startswith("navigator: camera") for name in verdicts) == 5

            operator.process("recorder").suspend()
            sending = command("send", operator.episode.instruction, "--namespace", namespace)
            operator.wait(lambda: operator.speed_m_s > 3)
            assert client.pause()
            operator.wait(lambda: operator.speed_m_s < 0.3)
            assert finished(command("send", "--resume", "--namespace", namespace)) == (0, {"done": True})
            operator.wait(lambda: operator.speed_m_s > 2)
            sending.terminate()
            assert finished(sending)[0] == 128 + signal.SIGINT
            operator.wait(lambda: operator.speed_m_s < 0.3)
            assert operator.error_m > 25

            for node in ("navigator", "recorder"):
                (process := operator.process(node)).kill()
                process.wait(10)
            code, checked = finished(command("doctor", "--namespace", namespace))
            assert code == 1
            assert "navigator, recorder cannot be heard" in str(checked)
            with Client(namespace=namespace) as new_client:
                assert not new_client.resume()

    page = Path(ask("report", tmp_path / "bags")["report"])
    look = "[instruction.textContent, document.title, document.querySelectorAll('b').length, ending.textContent]"
    assert browse(page, look) == [MARKUP, MARKUP, 0, f"not_found {unknown.message}"]


@pytest.mark.parametrize("call", [Client.cancel, lambda client: client.navigate("the red car")])
def test_with_no_stack_the_client_says_so(call):
    with Client(namespace="nobody", patience_s=0.3) as client, pytest.raises(InputError, match="no stack answers"):
        call(client)


@pytest.mark.parametrize(("cameras", "verdict"), [("[front, left, right]", "failed"), ("[front, down]", "ok")])
def test_the_doctor_knows_which_rig_the_shipped_model_cannot_stop_with(tmp_path, cameras, verdict):
    (file := tmp_path / "rig.yaml").write_text(f"navigator:\n  cameras: {cameras}")
    findings = Checkup("sim", "/nobody", None, file).findings()
    assert next(each.verdict for each in findings if each.check == "rig") == verdict
