"""Keeping attention off cuDNN, which builds a plan for each new shape. Our batches nearly all differ in shape."""

import threading

import torch


class _WithoutCudnn:
    """The setting is the process's, so it returns only when the last thread leaves."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._was_enabled = True

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._was_enabled = torch.backends.cuda.cudnn_sdp_enabled()
                torch.backends.cuda.enable_cudnn_sdp(False)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                torch.backends.cuda.enable_cudnn_sdp(self._was_enabled)


without_cudnn_attention = _WithoutCudnn()
