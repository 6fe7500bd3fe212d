"""Launches the kernels through Triton's own launcher, on a driver that only takes notes, and prints those.

It is a program of its own because it cannot run under the interpreter.
"""

import json
import sys
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from nercrf.crf import gpu

SHARED_MEMORY_OF_AN_A100, MOST_THREADS, REGISTERS = 166_912, 1024, 32
launches = []


class StubDriver:
    def __init__(self, capability):
        self.capability = capability
        self.utils = SimpleNamespace(
            get_device_properties=lambda device: {"max_shared_mem": SHARED_MEMORY_OF_AN_A100},
            load_binary=lambda name, binary, shared, device: (name, binary, REGISTERS, 0, MOST_THREADS),
            unload_module=lambda module: None,
        )

    def get_current_device(self):
        return self.capability  # Triton keeps the compiled kernels of each device apart.

    def get_current_stream(self, device):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", self.capability, 32)

    def launcher_cls(self, source, metadata):
        def launch(programs, _rows, _planes, _stream, binary, *_):
            launches.append([metadata.name, metadata.target.arch, programs, len(binary)])

        return launch


for capability, dtype, length, size in (
    (80, torch.float32, 7, 9),
    (90, torch.float32, 16, 73),
    (90, torch.float64, 1, 1),  # Triton turns an argument of 1 into a constant.
):
    triton.runtime.driver.set_active(StubDriver(capability))
    emissions = torch.zeros(3, length, size, dtype=dtype)
    mask = torch.ones(3, length, dtype=torch.bool)
    parameters = [torch.zeros(shape, dtype=dtype) for shape in ((size,), (size, size), (size,))]
    tags = mask.long() if dtype == torch.float32 else None
    for _ in range(2):  # The second launch finds the kernel compiled.
        gpu.expectations(emissions, tags, mask, *parameters)
        gpu.best_paths(emissions, mask, *parameters)
json.dump(launches, sys.stdout)
