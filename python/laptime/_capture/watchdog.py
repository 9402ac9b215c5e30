"""Ends a trace that has run away.

A loop may end amid the window, and the profiler must not then record all that follows. And plain
Python makes ten million events a second, each of which takes 20 bytes at first, and 1,700 when the
trace ends. The profiler gives no count of them, so this watches the heap while the main thread runs
nothing but Python. That shows, since operators release the interpreter's lock, and Python keeps it.

Only the thread that started the profiler can stop it, and signals belong to the program. So the
watchdog asks Python for a pending call, which the main thread makes between two bytecodes.
"""

from __future__ import annotations

import ctypes
import resource
import threading
import time
from collections.abc import Callable

_SECONDS_BETWEEN_CHECKS = 0.02
# A check that is this late had to wait for the lock.
_MIN_SECONDS_OF_PYTHON = 0.002
# What Python's events may take at first. The trace then ends with about a gigabyte.
_MAX_BYTES_OF_EVENTS = 12 << 20
# A traced step is late after this many times the longest step, and overdue so many seconds later.
_LATE_FACTOR = 5
_OVERDUE_SECONDS = 2

_kept: list[Watchdog] = []  # Python may make a pending call after its watchdog has ended.


class _MallocInfo(ctypes.Structure):
    _fields_ = (("before", ctypes.c_int * 7), ("used", ctypes.c_int), ("after", ctypes.c_int * 2))


class _Heap:
    """Freed memory hides growth from the system, and another allocator hides it from malloc."""

    def __init__(self) -> None:
        self._malloc_info = getattr(ctypes.PyDLL(None), "mallinfo", None)  # glibc's
        if self._malloc_info:
            self._malloc_info.restype = _MallocInfo
        self._last = self._read()

    def growth(self) -> int:
        """Returns the bytes that it has gained since the last call."""
        last, self._last = self._last, self._read()
        in_malloc = ctypes.c_int(self._last[0] - last[0]).value  # Its count wraps around.
        return in_malloc or self._last[1] - last[1]

    def _read(self) -> tuple[int, int]:
        """Neither call releases the interpreter's lock, as reading a file would."""
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        return (self._malloc_info().used if self._malloc_info else 0), peak


class Watchdog:
    """Calls `action` on the main thread while a step is overdue, or the trace is full."""

    def __init__(
        self, longest_seconds: float, with_stack: bool, action: Callable[[], None]
    ) -> None:
        self.is_full = False
        self._longest_seconds = longest_seconds
        self._with_stack = with_stack
        self._action = action
        self._late_at = float("inf")  # until the profiler has started
        self._ended = threading.Event()
        _kept.append(self)
        threading.Thread(target=self._watch, name="laptime watchdog", daemon=True).start()

    def renew(self) -> None:
        """Says that a step begins."""
        self._late_at = time.monotonic() + _LATE_FACTOR * self._longest_seconds

    def end(self) -> None:
        self._ended.set()

    def __bool__(self) -> bool:
        """This is the pending call. A ctypes callback would lose what a signal's handler raises."""
        if self._is_due():
            self._action()
        return False

    def _is_due(self) -> bool:
        is_overdue = time.monotonic() > self._late_at + _OVERDUE_SECONDS
        return (self.is_full or is_overdue) and not self._ended.is_set()

    def _watch(self) -> None:
        heap, of_events = _Heap(), 0
        was_suspect = False
        due = time.monotonic() + _SECONDS_BETWEEN_CHECKS
        while not self._ended.wait(_SECONDS_BETWEEN_CHECKS):
            now = time.monotonic()
            runs_python = now - due > _MIN_SECONDS_OF_PYTHON or now > self._late_at
            is_suspect = runs_python and self._with_stack and self._late_at < float("inf")
            if is_suspect:
                growth = heap.growth()
                of_events += growth if was_suspect else 0
                self.is_full |= of_events > _MAX_BYTES_OF_EVENTS
            was_suspect = is_suspect
            if self._is_due():
                python = ctypes.pythonapi
                python.Py_AddPendingCall(python.PyObject_IsTrue, ctypes.py_object(self))
            due = time.monotonic() + _SECONDS_BETWEEN_CHECKS
