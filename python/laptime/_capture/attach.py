"""Attaches the recorder to a module that the program has just imported."""

from __future__ import annotations

import functools
import os
import sys

from .patches import call_before
from .recorder import Recorder

# Each of these profilers sets a variable for the process that it follows, or preloads a library.
_PROFILERS_BY_VARIABLE = {
    "NSYS_PROFILING_SESSION_ID": "nsys",
    "NV_COMPUTE_PROFILER_PERFWORKS_DIR": "ncu",
    "ROCP_TOOL_LIBRARIES": "rocprofv3",
    "ROCP_TOOL_LIB": "rocprof",
    "KINETO_USE_DAEMON": "dynolog",
    "CUDA_INJECTION64_PATH": "a CUDA profiler",
}
_PROFILERS_BY_LIBRARY = {"libToolsInjection": "nsys", "librocprofiler": "rocprofv3"}


def _outside_profiler() -> str | None:
    for variable, profiler in _PROFILERS_BY_VARIABLE.items():
        if os.environ.get(variable):
            return profiler
    for library, profiler in _PROFILERS_BY_LIBRARY.items():
        if library in os.environ.get("LD_PRELOAD", ""):
            return profiler
    return None


@functools.cache
def _recorder(folder: str) -> Recorder:
    return Recorder(folder)


def _watch_torch(recorder: Recorder) -> None:
    from .torch_calls import Calls
    from .torch_marks import Marks
    from .torch_optimizers import Optimizers

    for name in ("_prepare_profiler", "_enable_profiler"):
        call_before(sys.modules["torch"].autograd.profiler, name, recorder.note_profiler)
    calls = Calls(recorder)
    Optimizers(recorder, calls)
    Marks(recorder, calls)


def attach(name: str, folder: str) -> None:
    recorder = _recorder(folder)
    if profiler := _outside_profiler():
        recorder.stand_aside(f"the program runs under {profiler}")
    if not recorder.is_on:
        return
    if name == "torch":
        _watch_torch(recorder)
    elif name == "jax":
        from .jax_calls import watch_jax

        watch_jax(recorder)
    else:
        # These do their own timing.
        laptime = sys.modules[name]
        call_before(laptime.StepProfiler, "__init__", recorder.withdraw)
        call_before(laptime, "bench", recorder.withdraw)
