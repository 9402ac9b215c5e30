"""Runs the framework's profiler over a few steps, and makes sure that it stops."""

from __future__ import annotations

import ctypes
import gc
import shutil
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from .frameworks import Framework, TraceOptions

# Python's frames are most of a trace, so a window that takes longer than this goes without them.
_MAX_SECONDS_WITH_STACK = 20
# A traced step is overdue after this many times the longest step, plus these seconds.
_OVERDUE_FACTOR = 5
_OVERDUE_SECONDS = 2
_SECONDS_BETWEEN_CHECKS = 0.25

_PendingCall = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)
_kept_calls: list[object] = []  # Python may make a pending call after its watchdog has gone.


def is_main_thread() -> bool:
    """Only this thread traces. One that ends while PyTorch's profiler runs crashes the process."""
    return threading.current_thread() is threading.main_thread()


class Watchdog:
    """Calls `action` on the main thread, between two bytecodes, while a deadline is past.

    A loop may end amid the window, and the profiler must not then record all that follows. Only the
    thread that started it can stop it, and signals belong to the program.
    """

    def __init__(self, seconds: float, action: Callable[[], None]) -> None:
        def call(_: object) -> int:
            if self._is_overdue():
                action()
            return 0

        self._seconds = seconds
        self._deadline = float("inf")
        self._ended = threading.Event()
        self._call = _PendingCall(call)
        _kept_calls.append(self._call)
        threading.Thread(target=self._watch, name="laptime watchdog", daemon=True).start()

    def renew(self) -> None:
        self._deadline = time.monotonic() + self._seconds

    def end(self) -> None:
        self._ended.set()

    def _is_overdue(self) -> bool:
        return time.monotonic() > self._deadline and not self._ended.is_set()

    def _watch(self) -> None:
        while not self._ended.wait(_SECONDS_BETWEEN_CHECKS):
            if self._is_overdue():
                ctypes.pythonapi.Py_AddPendingCall(self._call, None)


class Window:
    """The profiler runs from its making until `stop`."""

    def __init__(
        self,
        framework: Framework,
        scratch: Path,
        seconds: float,
        longest_step_seconds: float,
        on_overdue: Callable[[], None],
    ) -> None:
        self.marked = range(0)  # the steps that were marked and have ended
        self._framework = framework
        self._scratch = scratch
        self._span = ExitStack()
        self._open_step: int | None = None
        # Stacks would displace any other profiler of Python.
        with_stack = sys.getprofile() is None and seconds <= _MAX_SECONDS_WITH_STACK
        options = TraceOptions(with_stack, with_device=framework.device_name() is not None)
        scratch.mkdir(parents=True, exist_ok=True)
        limit = _OVERDUE_FACTOR * longest_step_seconds + _OVERDUE_SECONDS
        self._watchdog = Watchdog(limit, on_overdue)
        try:
            framework.start_trace(options, scratch)
        except BaseException:
            self._watchdog.end()
            raise
        self._watchdog.renew()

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
        trace = self._framework.stop_trace(self._scratch)
        if target is not None:
            trace.replace(target.with_name(target.name + "".join(trace.suffixes)))
        shutil.rmtree(self._scratch, ignore_errors=True)
        # The profiler's objects would otherwise set off a full collection in some later step.
        if gc.isenabled():
            gc.collect()
