"""The CRF layer against pyt-crf and pytorch-crf, in one run: python benchmarks/crf_layer.py [--device cuda]"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time

import pyt_crf
import torch
import torchcrf

from nercrf import CRF

LAYERS = {"nercrf": CRF, "pyt-crf": pyt_crf.CRF, "pytorch-crf": torchcrf.CRF}
SHAPES = list(itertools.product((1, 8, 64), (32, 128, 512), (9, 17, 73)))
MEMORY_SHAPE = (64, 512, 73)


def tasks(name, shape, device):
    torch.manual_seed(0)
    batch, length, size = shape
    layer = LAYERS[name](size, batch_first=True).to(device)
    emissions = torch.randn(shape, device=device, requires_grad=True)
    tags = torch.randint(size, (batch, length), device=device)
    lengths = torch.linspace(length, 0.75 * length, batch, device=device)
    mask = torch.arange(length, device=device) < lengths[:, None]

    def loss_and_backward():
        emissions.grad = None
        layer.zero_grad()
        layer(emissions, tags, mask, reduction="mean").backward()

    def decode():
        with torch.no_grad():
            layer.decode(emissions, mask)

    return loss_and_backward, decode


def median_seconds(task, device):
    times, deadline = [], time.perf_counter() + 0.25
    while len(times) < 4 or time.perf_counter() < deadline:
        began = time.perf_counter()
        task()
        if device == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:])


def compare_speed(device):
    print("| Batch, length, tags | Loss and backward, ms | Ratio | Decode, ms | Ratio |\n|---|---|---|---|---|")
    for task in tasks("nercrf", SHAPES[0], device):
        task()
    ratios = []
    for shape in SHAPES:
        ours, *peers = ([median_seconds(task, device) for task in tasks(name, shape, device)] for name in LAYERS)
        ratios.append([min(theirs) / mine for mine, *theirs in zip(ours, *peers, strict=True)])
        cells = [f"{1000 * mine:.3f} | {ratio:.1f}" for mine, ratio in zip(ours, ratios[-1], strict=True)]
        print(f"| {shape} | {' | '.join(cells)} |", flush=True)
    for name, measured in zip(("loss and backward", "decode"), zip(*ratios, strict=True), strict=True):
        print(f"{name}: geometric mean {statistics.geometric_mean(measured):.1f}, least {min(measured):.1f}")


def probe(what, name, device):
    """Runs in a process of its own, so that neither memory nor compiled code is left from another measurement."""
    import resource

    began = time.perf_counter()
    for task in tasks(name, SHAPES[0], device):
        task()
    if what == "first-call":
        print(f"{time.perf_counter() - began:.1f} s")
        return
    loss_and_backward, _ = tasks(name, MEMORY_SHAPE, device)

    def peak():
        return (
            torch.cuda.max_memory_allocated()
            if device == "cuda"
            else 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        )

    before = peak()
    loss_and_backward()
    print(f"{(peak() - before) / 1e6:.0f} MB")


def run_probe(what, name, device, **environment):
    command = [sys.executable, __file__, "--device", device, "--probe", what, name]
    return subprocess.check_output(command, text=True, env=os.environ | environment).strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--speed-only", action="store_true", help="leave out memory and the first call")
    parser.add_argument("--probe", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.probe:
        probe(*arguments.probe, arguments.device)
        return
    if arguments.speed_only:
        compare_speed(arguments.device)
        return
    # First, because a child starts out with its parent's peak memory.
    for name in LAYERS:
        print(f"added peak memory of {name} at {MEMORY_SHAPE}: {run_probe('memory', name, arguments.device)}")
    with tempfile.TemporaryDirectory() as cache:
        for state in ("compiling", "cached"):
            seconds = run_probe("first-call", "nercrf", arguments.device, NUMBA_CACHE_DIR=cache, TRITON_CACHE_DIR=cache)
            print(f"first loss, backward and decode, {state}: {seconds}")
    compare_speed(arguments.device)


if __name__ == "__main__":
    main()
