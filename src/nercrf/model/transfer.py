"""Moving batches to a device and results back, without making the host wait."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


def sent(array: NDArray[np.generic], device: torch.device) -> Tensor:
    """A copy from memory that is not pinned would wait for all the work in the GPU's queue."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def fetching(tensor: Tensor) -> Callable[[], NDArray[np.float32]]:
    """Start the copy, and give a function that waits for it."""
    if not tensor.is_cuda:
        return lambda: tensor.numpy(force=True)
    copy, done = tensor.to("cpu", non_blocking=True), torch.Event(tensor.device)
    done.record(torch.cuda.current_stream(tensor.device))

    def result() -> NDArray[np.float32]:
        done.synchronize()
        return copy.numpy()

    return result
