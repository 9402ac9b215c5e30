"""Saves the trace before a signal ends the process, as one does at a preemption."""

import os
import signal
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from laptime import _core
from laptime._capture.signals import Disposition, is_main_thread

_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
# Python handles a signal only between bytecodes. A loop that has not done so after these seconds,
# plus this many of its longest recent steps, is taken to hang, and the native module ends it.
_MIN_HANG_SECONDS = 5
_HANG_STEPS = 2
# Steps and the gaps between them alternate, so this covers the last two steps.
_RECENT_INTERVALS = 4


class TerminationGuard:
    """While it is armed, a signal first calls `save`, and then does what it would have done."""

    def __init__(self, save: Callable[[str], None]) -> None:
        self._save = save
        self._process = os.getpid()
        self._earlier: dict[int, Disposition] = {}
        self._armed = False
        self._deferring = False
        self._pending: int | None = None
        self._resumed = time.monotonic()
        self._recent_intervals: deque[float] = deque(maxlen=_RECENT_INTERVALS)

    def arm(self) -> None:
        """Python lets only the main thread handle signals, so elsewhere it does nothing."""
        if self._armed or not is_main_thread():
            return
        self._armed = True
        for number in _SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                self._earlier[number] = Disposition(number)
                signal.signal(number, self._handle)
                _core.watch_signal(number, self._earlier[number].native.raw)

    def disarm(self) -> None:
        if not self._armed or not is_main_thread():
            return
        self._armed = False
        for number, earlier in self._earlier.items():
            if signal.getsignal(number) == self._handle:  # or the program has set its own since
                earlier.restore()

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """A signal waits for the end of this block, in which the profiler starts or stops."""
        self._deferring = True
        self._recent_intervals.append(time.monotonic() - self._resumed)
        _core.set_signal_patience(0)  # No limit, because a trace may take minutes to write.
        try:
            yield
        finally:
            longest = max(self._recent_intervals)
            _core.set_signal_patience(_MIN_HANG_SECONDS + int(_HANG_STEPS * longest))
            self._resumed = time.monotonic()
            self._deferring = False
            number, self._pending = self._pending, None
            if number is not None:
                self._handle(number, None)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        _core.note_signal_heard(number)
        is_owner = os.getpid() == self._process  # and not a forked worker
        if self._deferring and is_owner:
            self._pending = number
            return
        try:
            if is_owner:
                with self.deferred():
                    self._save(signal.Signals(number).name)
        finally:
            self.disarm()
            self._pass_on(number, frame)

    def _pass_on(self, number: int, frame: FrameType | None) -> None:
        """Does what the signal would have done without this guard."""
        earlier = self._earlier[number]
        if signal.getsignal(number) == self._handle:
            earlier.restore()
        if signal.getsignal(number) in (earlier.handler, signal.SIG_DFL):
            wakeup = signal.set_wakeup_fd(-1)  # an event loop has heard of it already
            try:
                signal.raise_signal(number)
            finally:
                signal.set_wakeup_fd(wakeup)
        elif callable(earlier.handler):  # a later handler called this one, as Lightning's does
            earlier.handler(number, frame)
