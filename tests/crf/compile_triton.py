"""Compiles the Triton kernels with no GPU, and prints the size of each binary. It cannot run under the interpreter."""

import json

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from nercrf.crf import gpu, triton_kernels

TYPES = {"tags": "*i64", "paths": "*i64", "mask": "*i1", "sources": "*u8", "length": "i32", "size": "i32"}

sizes = {}
for capability, dtype, tags, gold in ((80, "fp32", 9, True), (90, "fp32", 73, True), (90, "fp64", 9, False)):
    options = gpu.launch_options(tags)
    for kernel in (triton_kernels.forward, triton_kernels.backward, triton_kernels.best_paths):
        constants = {
            name: value for name, value in {"WIDTH": options["WIDTH"], "GOLD": gold}.items() if name in kernel.arg_names
        }
        signature = {
            name: "constexpr" if name in constants else TYPES.get(name, f"*{dtype}") for name in kernel.arg_names
        }
        compiled = triton.compile(
            ASTSource(kernel, signature, constants),
            GPUTarget("cuda", capability, 32),
            {"num_warps": options["num_warps"]},
        )
        sizes[f"{kernel.__name__} sm_{capability} {dtype} {tags}"] = len(compiled.asm["cubin"])
print(json.dumps(sizes))
