"""What laptime asks of PyTorch and of JAX. Neither is imported until the loop uses it."""

from __future__ import annotations

import gzip
import os
import re
import resource
import shutil
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Span = AbstractContextManager[Any]

# The variables for the rank and the world size, as torchrun, Open MPI, MPICH and Slurm set them.
_RANK_VARIABLES = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
# The loop waits while its trace is compressed, so speed matters more than size.
_GZIP_LEVEL = 3
# This annotation marks a step that did not run to its end, so that laptime leaves it out of means.
_CUT_SHORT = "laptime: cut short"


@dataclass(frozen=True)
class RankInfo:
    """This process's rank in its job."""

    rank: int = 0
    world_size: int = 1


@dataclass(frozen=True)
class TraceOptions:
    with_stack: bool = False
    profile_memory: bool = False
    with_device: bool = True  # Tracing a device that the program does not use would start it.


class Framework:
    """A loop with no framework: its steps can be timed, but not traced."""

    name = "none"

    def rank_info(self) -> RankInfo:
        for rank, size in _RANK_VARIABLES:
            with suppress(KeyError, ValueError):
                return RankInfo(int(os.environ[rank]), int(os.environ[size]))
        return RankInfo()

    def device_name(self) -> str | None:
        """Returns the accelerator's name, or None on a CPU."""
        return None

    def device_count(self) -> int:
        """Returns the number of devices in the whole job."""
        return self.rank_info().world_size

    def log_header(self) -> dict[str, object]:
        """Returns the first line of a step log, which docs/logs.md describes."""
        rank_info = self.rank_info()
        return {
            "format": "laptime-steps",
            "version": 1,
            "rank": rank_info.rank,
            "world_size": rank_info.world_size,
            "framework": self.name,
            "device": self.device_name(),
            "devices": self.device_count(),
        }

    def peak_memory(self) -> int | None:
        """Returns the peak bytes so far, of the device's allocator or else of the host."""
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024

    def wait(self, results: Iterable[Any] = ()) -> int:
        """Waits for all work on the devices, and returns the `perf_counter_ns` of its end."""
        return time.perf_counter_ns()

    def to_python(self, value: Any) -> Any:
        """Turns a tensor into a number or nested lists, without running anything on a device."""
        if hasattr(value, "tolist"):
            return value.tolist()
        return value

    def step_span(self, number: int) -> Span:
        return nullcontext()

    def stage_span(self, name: str) -> Span:
        return nullcontext()

    def mark_cut_short(self) -> None:
        """Notes in the trace that the open step will not run to its end."""
        with self.stage_span(_CUT_SHORT):
            pass

    def start_trace(self, options: TraceOptions, scratch: Path) -> None:
        raise RuntimeError("neither torch nor jax is imported")

    def stop_trace(self, scratch: Path) -> Path:
        """Returns the path of the trace, which is in `scratch` and has the stem "trace"."""
        raise NotImplementedError

    def drop_trace(self, scratch: Path) -> None:
        """Stops a trace that is not wanted."""
        self.stop_trace(scratch)

    def leave_trace(self) -> None:
        """Keeps a process that was forked amid a trace from collecting events without end."""
        sys.setprofile(None)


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


class Jax(Framework):
    name = "jax"

    def __init__(self) -> None:
        import jax

        self._jax = jax

    def rank_info(self) -> RankInfo:
        count = self._jax.process_count()
        if count > 1:
            return RankInfo(self._jax.process_index(), count)
        return super().rank_info()

    def device_name(self) -> str | None:
        device = self._jax.local_devices()[0]
        return None if device.platform == "cpu" else str(device.device_kind)

    def device_count(self) -> int:
        """A program may use only some of the devices that it sees."""
        used = max((len(array.sharding.device_set) for array in self._jax.live_arrays()), default=1)
        return max(used, super().device_count())

    def peak_memory(self) -> int | None:
        if self.device_name() is None:
            return super().peak_memory()
        peaks: list[int] = []
        for device in self._jax.local_devices():
            stats = device.memory_stats() or {}
            if "peak_bytes_in_use" in stats:
                peaks.append(stats["peak_bytes_in_use"])
        return max(peaks, default=None)

    def wait(self, results: Iterable[Any] = ()) -> int:
        """JAX can wait only for arrays, and the loss may be ready before the update.

        So it looks through all live arrays. The time that takes counts for the step only up to the
        last array that was unfinished.
        """
        for result in results:
            self._wait_for(result)
        ended = super().wait()
        for array in self._jax.live_arrays():
            if self._wait_for(array):
                ended = super().wait()
        return ended

    def _wait_for(self, array: Any) -> bool:
        """Waits for the array, and returns whether it was unfinished."""
        if not isinstance(array, self._jax.Array):
            return False
        try:
            if array.is_deleted() or array.is_ready():
                return False
            array.block_until_ready()
        except Exception:
            if not array.is_deleted():  # by another thread, meanwhile
                raise
        return True

    def to_python(self, value: Any) -> Any:
        if isinstance(value, self._jax.Array):
            if not value.is_fully_addressable and not value.is_fully_replicated:
                value = value.addressable_data(0)  # Other hosts' shards cannot be fetched.
            value = self._jax.device_get(value)
        return super().to_python(value)

    def step_span(self, number: int) -> Span:
        span: Span = self._jax.profiler.StepTraceAnnotation("step", step_num=number)
        return span

    def stage_span(self, name: str) -> Span:
        span: Span = self._jax.profiler.TraceAnnotation(name)
        return span

    def start_trace(self, options: TraceOptions, scratch: Path) -> None:
        profiler = self._jax.profiler
        keywords = {}
        if hasattr(profiler, "ProfileOptions"):  # Older versions of JAX have no options.
            keywords["profiler_options"] = profiler.ProfileOptions()
            keywords["profiler_options"].python_tracer_level = int(options.with_stack)
        profiler.start_trace(str(scratch / "jax"), **keywords)

    def stop_trace(self, scratch: Path) -> Path:
        self._jax.profiler.stop_trace()
        for written in (scratch / "jax").rglob("*.xplane.pb"):
            if written.stat().st_size == 0:
                raise RuntimeError(
                    "the profile passed protobuf's 2 GB limit; it has too many steps"
                )
            return written.rename(scratch / "trace.xplane.pb")
        raise RuntimeError("JAX wrote no .xplane.pb")


FRAMEWORKS: dict[str, type[Framework]] = {kind.name: kind for kind in (Torch, Jax, Framework)}


def _jax_has_started() -> bool:
    """Whether the program has started a JAX back end. Starting one takes most of a GPU's memory.

    This has to ask a private module, because no public call can tell (JAX 0.10). `jax.devices`,
    `jax.live_arrays` and `jax.extend.backend.backends` all start the back end, and a search of
    `gc.get_objects` for arrays finds none after `gc.freeze`. If the function moves, a loop that
    imports both frameworks counts as PyTorch's, and `framework="jax"` overrides that.
    """
    bridge: Any = sys.modules.get("jax._src.xla_bridge")
    return hasattr(bridge, "backends_are_initialized") and bool(bridge.backends_are_initialized())


def framework_in_use() -> Framework:
    """Chooses by what the program has imported, and if it has both, by which holds the arrays.

    JAX programs often import torch for its data loaders, and many libraries import both.
    """
    has_jax, has_torch = "jax" in sys.modules, "torch" in sys.modules
    if not has_jax and not has_torch:
        return Framework()
    if not has_torch:
        return Jax()
    on_torch = Torch()
    if not has_jax or not _jax_has_started() or not sys.modules["jax"].live_arrays():
        return on_torch
    on_jax = Jax()
    if on_torch.device_name() and not on_jax.device_name():
        return on_torch  # PyTorch has an accelerator, and JAX only the CPU.
    return on_jax
