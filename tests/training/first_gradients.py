"""Runs scripts/train.py, and saves the first step's gradients to the file that the first argument names."""

import os
import runpy
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from safetensors.torch import save_file

from nercrf.trainer.step import Step


@contextmanager
def first_gradients():
    """Taken before clipping and Adam, which would hide a wrong scale."""
    gradients, update = {}, Step.update

    def recording(step, losses):
        if not gradients:
            model = step.accelerator.unwrap_model(step.objective).model
            gradients.update({name: tensor.grad.clone() for name, tensor in model.named_parameters()})
        return update(step, losses)

    with patch.object(Step, "update", recording):
        yield gradients


if __name__ == "__main__":
    path = sys.argv.pop(1)
    with first_gradients() as found:
        try:
            runpy.run_path(str(Path(__file__).parents[2] / "scripts/train.py"), run_name="__main__")
        finally:
            if os.environ["RANK"] == "0":
                save_file(found, path)
