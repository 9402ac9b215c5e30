"""What StepProfiler and the hook ask of a framework."""

from __future__ import annotations

import os
import resource
import sys
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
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

    def can_trace(self) -> bool:
        return True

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
