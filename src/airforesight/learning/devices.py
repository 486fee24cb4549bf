"""The processes of one command, and the device and precision of each."""

from datetime import timedelta
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs

# One process may render or annotate for much longer than another.
_PATIENCE = timedelta(hours=48)


def has_bfloat16() -> bool:
    """Emulated, it is slower than float32."""
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def cpu_autocast() -> torch.autocast:
    """For data workers, which have no accelerator."""
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


def frozen_dtype() -> torch.dtype:
    return torch.bfloat16 if has_bfloat16() else torch.float32


def start_accelerator(threads: int, **options: Any) -> Any:
    """Joins the launcher's other processes, if there are any."""
    on_gpu = torch.cuda.is_available()
    accelerator = Accelerator(
        cpu=not on_gpu,
        mixed_precision="bf16" if has_bfloat16() else "fp16" if on_gpu else "no",
        kwargs_handlers=[
            DistributedDataParallelKwargs(find_unused_parameters=True),
            InitProcessGroupKwargs(backend="nccl" if on_gpu else None, timeout=_PATIENCE),
        ],
        **options,
    )
    torch.set_num_threads(max(threads, 1))
    return accelerator
