"""The CRF layer for PyTorch and its back ends. It needs torch, NumPy and numba, and nothing else."""

from nercrf.crf.layer import CRF

__all__ = ["CRF"]
