import logging
import os
import random
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from faker import Faker
from hypothesis import HealthCheck, settings

# Triton reads this when a kernel is defined, so it is set before any import of ours.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
# Tiny models gain nothing from threads, and the tests that start several processes would fight over cores.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _same_fakes_in_every_run():
    random.seed(0)
    Faker.seed(0)


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    from tiny import save_backbone

    return save_backbone(tmp_path_factory.mktemp("backbone"), "bert")


@pytest.fixture(scope="session")
def tiny_recipe(backbone):
    """Overrides that make any recipe train the tiny backbone."""
    rates = {"training.backbone_rate": 5e-3, "training.head_rate": 5e-3}
    return {
        "adapt": False,
        "training.second_round": 0,
        "model.backbone": str(backbone),
        "model.freeze_embeddings": False,
        "training.min_steps": 0,
        "training.epochs": 1,
        **rates,
    }


@pytest.fixture(scope="session")
def trained(tmp_path_factory, tiny_recipe):
    from nercrf import train

    overrides = tiny_recipe | {"training.epochs": 10, "training.patience": None}
    return train("demo", output=tmp_path_factory.mktemp("trained"), overrides=overrides).output


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""
    from nercrf.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main(list(map(str, arguments)))
        captured = capsys.readouterr()
        return SimpleNamespace(code=ending.value.code, out=captured.out, err=captured.err)

    return run


@pytest.fixture
def redact(cli, monkeypatch):
    """The command, with the tagger of tests/redaction."""
    from redacting import TAGGER

    monkeypatch.setattr("nercrf.tagging.tagger.Tagger.load", lambda *_, **__: TAGGER)
    return lambda *arguments: cli("redact", ".ci", *arguments)


@pytest.fixture
def notices(caplog):
    caplog.set_level(logging.INFO, "nercrf")
    return caplog


@pytest.fixture
def write(tmp_path):
    def write(content, name="data.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture(scope="session")
def python():
    def run(*arguments, **options):
        result = subprocess.run(
            [sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
        )
        assert result.returncode == 0, result.stderr[-3000:]
        return result.stdout

    return run


@pytest.fixture(scope="session")
def two_processes(python):
    def run(*arguments):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        launcher = [
            "-m",
            "torch.distributed.run",
            "--nproc-per-node=2",
            "--master-addr=127.0.0.1",
            f"--master-port={port}",
        ]
        return python(
            *launcher,
            *arguments,
            env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
        )

    return run


@pytest.fixture(scope="session")
def corpora():
    if not os.environ.get("NERCRF_CORPORA"):
        pytest.skip("set NERCRF_CORPORA to the folder of real corpora")
    return Path(os.environ["NERCRF_CORPORA"])


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


@pytest.fixture(scope="session")
def exported(trained, tmp_path_factory):
    from nercrf import export

    return export(trained, tmp_path_factory.mktemp("exported"), int8=True, data="demo")
