"""Watches CUDA and HIP graphs.

A replay stands for the call or the optimizer's step that was captured in it. It shows no operators,
so each capture is traced too, and goes beside a trace in which its graph ran.
"""

from __future__ import annotations

import shutil
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from .framework import TraceOptions
from .patches import Function, wrap
from .recorder import Recorder
from .signals import is_main_thread
from .sources import Priority, Source
from .torch_clock import TorchClock
from .torch_framework import Torch

# A server captures thousands of graphs. Those after this much tracing go without.
_MAX_SECONDS_OF_CAPTURES = 20


@dataclass(eq=False)
class _Graph:
    source: Source
    trace: Path | None = None


class Graphs:
    def __init__(
        self, recorder: Recorder, run: Callable[[Source | None, Function, Any, Any], Any]
    ) -> None:
        """`run` makes a call that may be a step."""
        self._recorder = recorder
        self._run = run
        self._graphs: weakref.WeakKeyDictionary[Any, _Graph] = weakref.WeakKeyDictionary()
        self._capturing: _Graph | None = None
        self._profiler: Torch | None = None  # while it traces a capture
        self._captures = 0
        self._began = 0.0
        self._seconds = 0.0
        self._replayed: set[_Graph] = set()  # since the last window opened
        wrap(torch.cuda.CUDAGraph, "capture_begin", self._watch_begin)
        wrap(torch.cuda.CUDAGraph, "capture_end", self._watch_end)
        wrap(torch.cuda.CUDAGraph, "replay", self._watch_replay)
        recorder.on_trace = self._note_trace

    def holds_back(self, source: Source) -> bool:
        """Whether a call was only captured. It is then a step each time that the graph replays."""
        graph = self._capturing
        if graph is None:
            return False
        if (source.priority, source.weight) > (graph.source.priority, graph.source.weight):
            graph.source = source
        return True

    def _watch_begin(self, original: Function) -> Function:
        def capture_begin(graph: Any, *args: Any, **kwargs: Any) -> Any:
            self._recorder.guarded(self._begin_capture, graph)
            try:
                return original(graph, *args, **kwargs)
            except BaseException:
                self._end_capture()
                raise

        return capture_begin

    def _watch_end(self, original: Function) -> Function:
        def capture_end(*args: Any, **kwargs: Any) -> Any:
            try:
                return original(*args, **kwargs)
            finally:
                self._end_capture()

        return capture_end

    def _watch_replay(self, original: Function) -> Function:
        def replay(graph: Any) -> Any:
            known = self._graphs.get(graph)
            if known is None:
                return original(graph)
            if known.trace is not None:
                self._replayed.add(known)
            return self._run(known.source, original, (graph,), {})

        return replay

    def _begin_capture(self, graph: Any) -> None:
        recorder = self._recorder
        source = Source(Priority.CALL, "replays of a graph", TorchClock)
        self._capturing = self._graphs[graph] = _Graph(source)
        loop = recorder.loop
        # A capture among steady steps is a cost of theirs, and must be timed like any other.
        if self._seconds > _MAX_SECONDS_OF_CAPTURES or (loop and not loop.is_warming_up):
            return
        self._began = time.monotonic()
        if loop is not None:
            loop.restart_warmup()
        # Backward is captured on a thread of its own, but the profiler's first start must not be.
        if not recorder.traces or not (is_main_thread() or self._captures):
            return
        profiler = Torch()
        if not profiler.can_trace():
            return
        recorder.is_capture_starting = True
        try:
            profiler.start_trace(TraceOptions(), recorder.outbox.folder)
        finally:
            recorder.is_capture_starting = False
        self._profiler = profiler

    def _end_capture(self) -> None:
        graph, self._capturing = self._capturing, None
        profiler, self._profiler = self._profiler, None
        if graph is not None and profiler is not None:
            self._recorder.attempt(self._keep_trace, graph, profiler)
        if self._began:
            self._seconds += time.monotonic() - self._began
            self._began = 0.0

    def _keep_trace(self, graph: _Graph, profiler: Torch) -> None:
        self._captures += 1
        folder = self._recorder.outbox.folder / "captures" / str(self._captures)
        folder.mkdir(parents=True)
        graph.trace = profiler.stop_trace(folder)

    def _note_trace(self, is_kept: bool) -> None:
        folder = self._recorder.outbox.profile / "graph_capture_profile"
        if is_kept:
            shutil.rmtree(folder, ignore_errors=True)
            rank = Torch().rank_info().rank
            for graph in self._replayed:
                assert graph.trace is not None
                folder.mkdir(exist_ok=True)
                name = f"capture{graph.trace.parent.name}_rank{rank}.json.gz"
                shutil.copy(graph.trace, folder / name)
        self._replayed.clear()
