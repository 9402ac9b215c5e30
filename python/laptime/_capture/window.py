"""Runs the framework's profiler over a few steps, and makes sure that it stops.

Only the main thread traces. One that ends while PyTorch's profiler runs crashes the process.
"""

from __future__ import annotations

import gc
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from .framework import Framework, TraceOptions
from .watchdog import Watchdog


@contextmanager
def _keeping_python_profiler(own: object) -> Iterator[None]:
    """The end of a trace removes any profiler of Python that the program has started meanwhile."""
    theirs: Any = sys.getprofile()
    try:
        yield
    finally:
        if theirs is not own and theirs is not sys.getprofile():
            if hasattr(theirs, "enable"):  # cProfile's cannot be set from Python
                theirs.disable()
                theirs.enable()
            else:
                sys.setprofile(theirs)


class Window:
    """The profiler runs from its making until `stop`."""

    def __init__(
        self,
        framework: Framework,
        scratch: Path,
        with_stack: bool,
        longest_step_seconds: float,
        on_overdue: Callable[[], None],
    ) -> None:
        self.marked = range(0)  # the steps that were marked and have ended
        self._framework = framework
        self._scratch = scratch
        self._span = ExitStack()
        self._open_step: int | None = None
        # Stacks would displace any other profiler of Python.
        with_stack = with_stack and sys.getprofile() is None
        options = TraceOptions(with_stack, with_device=framework.device_name() is not None)
        scratch.mkdir(parents=True, exist_ok=True)
        # PyTorch's first span imports modules, which no traced step should do.
        with framework.step_span(0):
            pass
        self._watchdog = Watchdog(longest_step_seconds, with_stack, on_overdue)
        try:
            framework.start_trace(options, scratch)
        except BaseException:
            self._watchdog.end()
            raise
        self._watchdog.renew()
        self._python_tracer = sys.getprofile()

    @property
    def is_full(self) -> bool:
        return self._watchdog.is_full

    def end_step(self) -> None:
        self._watchdog.renew()
        self._span.close()
        if self._open_step is not None:
            first = self.marked.start if self.marked else self._open_step
            self.marked = range(first, self._open_step + 1)
        self._open_step = None

    def mark_step(self, number: int) -> None:
        self._open_step = number
        self._span.enter_context(self._framework.step_span(number))

    def stop(self, target: Path | None) -> None:
        """Moves the trace to `target`, with its own ending in place of that path's."""
        self._watchdog.end()
        if self._open_step is not None:
            self._framework.mark_cut_short()
        self._span.close()
        with _keeping_python_profiler(self._python_tracer):
            if target is None:
                self._framework.drop_trace(self._scratch)
            else:
                trace = self._framework.stop_trace(self._scratch)
                trace.replace(target.with_name(target.name + "".join(trace.suffixes)))
        shutil.rmtree(self._scratch, ignore_errors=True)
        # The profiler's objects would otherwise set off a full collection in some later step.
        if gc.isenabled():
            gc.collect()
