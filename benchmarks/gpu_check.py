"""The GPU tests and the three benchmarks, with their tables for docs/results.md: scripts/gpu-check CONLL_FOLDER"""

import argparse
import contextlib
import importlib
import io
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import torch

HERE = Path(__file__).parent
FILES = ["tests/training/test_on_the_device.py", "tests/trainer", "tests/crf/test_crf_properties.py"]
TESTS = [*FILES, "-k", "triton or on_the_device or test_graph"]


def table(name, *arguments):
    """The lines of a benchmark's output that are results."""
    with patch("sys.argv", [name, *arguments]), contextlib.redirect_stdout(io.StringIO()) as printed:
        importlib.import_module(name).main()
    return "\n".join(line for line in printed.getvalue().splitlines() if line and not line.startswith("{"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conll", help="the folder with eng.train, eng.testa and eng.testb")
    parser.add_argument("--cpu", action="store_true", help="run although there is no GPU")
    arguments, has_gpu, began = parser.parse_args(), torch.cuda.is_available(), time.monotonic()
    if not (has_gpu or arguments.cpu):
        sys.exit("torch finds no GPU. Install a CUDA build of torch, or pass --cpu to try the check without one.")
    if subprocess.run([sys.executable, "-m", "pytest", "-q", *TESTS], cwd=HERE.parent, stdout=sys.stderr).returncode:
        sys.exit("The tests failed, so nothing was timed.")
    sections = {
        "The CRF layer": ["crf_layer", "--device", "cuda" if has_gpu else "cpu", "--speed-only"],
        "Training": ["training_speed", arguments.conll],
        "Prediction": ["prediction", str(Path(arguments.conll, "eng.testb"))],
    }
    print(f"## {torch.cuda.get_device_name() if has_gpu else 'CPU'}, with torch {torch.__version__}")
    for title, command in sections.items():
        print(f"\n### {title}\n\n{table(*command)}", flush=True)
    print(f"\nThe check took {(time.monotonic() - began) / 60:.1f} minutes.")


if __name__ == "__main__":
    main()
