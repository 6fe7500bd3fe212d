"""Choosing the device, and the precision in which the backbone runs."""

import torch

from nercrf.core.errors import NercrfError, first_line, notices

DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}
_OUT_OF_MEMORY = ("out of memory", "allocate memory", "Invalid buffer size")


def choose_device(name: str, setting: str = "--device") -> torch.device:
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise NercrfError(
            f"cannot use the device {name!r} ({first_line(error)}). Set {setting} to auto or cpu."
        ) from error


def is_out_of_memory(error: BaseException) -> bool:
    """Only CUDA has an exception of its own. MPS and the CPU raise a plain RuntimeError."""
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    return isinstance(error, RuntimeError) and any(sign in str(error) for sign in _OUT_OF_MEMORY)


def _cpu_has(feature: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(feature))


def has_native_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return device.type == "cpu" and (_cpu_has("avx512_bf16") or _cpu_has("amx_bf16"))


def _bf16_is_faster(device: torch.device) -> bool:
    # Intel's AVX-512 multiplies bf16 more slowly than float32, so there only AMX gains. SSE4a marks a CPU as AMD's.
    return has_native_bf16(device) and (device.type != "cpu" or _cpu_has("amx_bf16") or _cpu_has("sse4a"))


def choose_precision(wanted: str, device: torch.device) -> str:
    if wanted == "auto":
        return "bf16" if _bf16_is_faster(device) else "fp32"
    if wanted not in DTYPES:
        raise NercrfError(f"precision must be auto, {', '.join(DTYPES)}; not {wanted!r}.")
    if wanted == "fp16" and device.type == "cpu":
        raise NercrfError("fp16 needs a GPU. On a CPU use precision auto, bf16 or fp32.")
    if wanted == "bf16" and not has_native_bf16(device):
        notices.warning("This %s has no native bf16, so bf16 can be many times slower than fp32.", device.type.upper())
    return wanted
