"""PyTorch's ranks, devices and profiler. It is imported only when this is made."""

from __future__ import annotations

import gzip
import os
import re
import shutil
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from .framework import Framework, RankInfo, Span, TraceOptions

# The loop waits while its trace is compressed, so speed matters more than size.
_GZIP_LEVEL = 3


@contextmanager
def _ignoring_warning(pattern: str) -> Iterator[None]:
    """Unlike `catch_warnings`, this does not make the program's earlier warnings show again."""
    filters: Any = warnings.filters
    entry = ("ignore", re.compile(pattern), UserWarning, None, 0)
    filters.insert(0, entry)
    try:
        yield
    finally:
        filters.remove(entry)


@contextmanager
def _quiet_kineto() -> Iterator[None]:
    """Kineto prints a line at each start and stop. It reads its level when it first starts."""
    name = "KINETO_LOG_LEVEL"
    if name in os.environ:
        yield
        return
    os.environ[name] = "6"
    try:
        yield
    finally:
        del os.environ[name]


class Torch(Framework):
    name = "torch"

    def __init__(self) -> None:
        import torch

        self._torch = torch
        self._profile: Any = None

    def accelerator(self) -> Any:
        """Returns the module of the accelerator in use. Touching another would make a context."""
        for name in ("cuda", "xpu", "mtia"):
            module: Any = getattr(self._torch, name, None)
            if hasattr(module, "is_initialized") and module.is_initialized():
                return module
        return None

    def devices_in_use(self) -> list[int]:
        """Returns the devices that hold tensors, which need not include the current device."""
        accelerator = self.accelerator()
        if accelerator is None:
            return []
        count = accelerator.device_count()
        if count == 1 or not hasattr(accelerator, "memory_reserved"):
            return [accelerator.current_device()]
        return [i for i in range(count) if accelerator.memory_reserved(i) > 0]

    def rank_info(self) -> RankInfo:
        distributed = self._torch.distributed
        if distributed.is_available() and distributed.is_initialized():
            return RankInfo(distributed.get_rank(), distributed.get_world_size())
        return super().rank_info()

    def device_name(self) -> str | None:
        accelerator, devices = self.accelerator(), self.devices_in_use()
        if not devices or not hasattr(accelerator, "get_device_name"):
            return None
        return str(accelerator.get_device_name(devices[0]))

    def peak_memory(self) -> int | None:
        accelerator = self.accelerator()
        if accelerator is None:
            return super().peak_memory()
        if not hasattr(accelerator, "max_memory_allocated"):
            return None
        peaks = [int(accelerator.max_memory_allocated(i)) for i in self.devices_in_use()]
        return max(peaks, default=None)

    def wait(self, results: Iterable[Any] = ()) -> int:
        for index in self.devices_in_use():
            self.accelerator().synchronize(index)
        return super().wait()

    def step_span(self, number: int) -> Span:
        return self.stage_span(f"ProfilerStep#{number}")

    def stage_span(self, name: str) -> Span:
        span: Span = self._torch.profiler.record_function(name)
        return span

    def can_trace(self) -> bool:
        return bool(self._torch.autograd.kineto_available())

    def start_trace(self, options: TraceOptions, scratch: Path) -> None:
        profiler = self._torch.profiler
        if self._torch.autograd._profiler_enabled():
            raise RuntimeError("another PyTorch profiler is running")
        activities = profiler.supported_activities()
        if not options.with_device:
            activities = [profiler.ProfilerActivity.CPU]
        self._profile = profiler.profile(
            activities=activities,
            record_shapes=True,
            with_stack=options.with_stack,
            profile_memory=options.profile_memory,
        )
        with (
            _ignoring_warning(".*Profiler clears events at the end of each cycle"),
            _quiet_kineto(),
        ):
            self._profile.start()

    def stop_trace(self, scratch: Path) -> Path:
        plain, packed = scratch / "trace.json", scratch / "trace.json.gz"
        self._stop_profile().export_chrome_trace(str(plain))
        with plain.open("rb") as source, gzip.open(packed, "wb", _GZIP_LEVEL) as target:
            shutil.copyfileobj(source, target)
        plain.unlink()
        return packed

    def leave_trace(self) -> None:
        super().leave_trace()
        self._torch.autograd._enable_record_function(False)

    def drop_trace(self, scratch: Path) -> None:
        self._stop_profile()

    def _stop_profile(self) -> Any:
        """The profiler waits for the current device, which would make a context on an idle one."""
        profile, self._profile = self._profile, None
        devices = self.devices_in_use()
        is_elsewhere = devices and self.accelerator().current_device() not in devices
        with self.accelerator().device(devices[0]) if is_elsewhere else nullcontext():
            profile.stop()
        return profile
