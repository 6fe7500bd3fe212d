"""With local files, no command opens a connection, and none needs one."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]
PROGRAM = """
import json, os, sys

attempts = []
sys.addaudithook(lambda event, details: event in ("socket.connect", "socket.getaddrinfo") and attempts.append(event))
import nercrf

run = nercrf.train("demo", output="run", overrides=json.loads(sys.argv[1]))
nercrf.evaluate(run.output, "demo", report="report.html")
tagger = nercrf.Tagger.load(sys.argv[2])
words = len(tagger.predict("Ada left").words), tagger.redact("ada@example.com").text
print(json.dumps([attempts, words, os.environ["ORT_DISABLE_TELEMETRY"]]))
"""


def with_no_network():
    """Where the system allows it. That also stops native code, which Python's hook does not see."""
    command = ["unshare", "--map-root-user", "--net"]
    return command if shutil.which("unshare") and subprocess.run([*command, "true"]).returncode == 0 else []


@pytest.mark.slow
def test_training_evaluating_and_an_export_work_with_the_network_cut(tiny_recipe, exported, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    environment = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    arguments = [json.dumps(tiny_recipe | {"training.max_steps": 1}), exported.output]
    printed = subprocess.check_output(
        [*with_no_network(), sys.executable, "-c", PROGRAM, *arguments],
        cwd=tmp_path,
        env=environment | {"TMPDIR": str(scratch)},
    )
    assert json.loads(printed) == [[], [2, "[EMAIL_1]"], "1"]
    assert list(scratch.rglob("*.ses")) == []  # onnxruntime's telemetry leaves this.


def test_the_containers_report_nothing_and_are_open_to_this_machine_alone():
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    in_script = dict(re.findall(r"(\w+)=(true|false|)(?=\s)", (ROOT / "scripts/label-studio").read_text()))
    assert "COLLECT_ANALYTICS" in in_script
    assert in_script == services["label-studio"]["environment"]
    assert all(port.startswith("127.0.0.1:") for service in services.values() for port in service["ports"])
    for name in ("Dockerfile", "docs/deployment.md"):
        commands = [line for line in (ROOT / name).read_text().splitlines() if "--publish" in line]
        assert commands
        assert all("127.0.0.1:" in line or "NERCRF_TOKEN" in line for line in commands)
