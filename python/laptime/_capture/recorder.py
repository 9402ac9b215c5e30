"""The hook's state in one process. It hears of each call that may be a step.

No error of the hook may reach the program. So the watchers do their own work inside `guarded`,
which turns an error into a warning in the record, and the hook off.
"""

from __future__ import annotations

import atexit
import json
import os
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from .loop import Loop, LoopContext
from .outbox import Outbox
from .sources import Election, Priority, Source
from .timer import Call

Result = TypeVar("Result")

# Fewer calls are no loop, and say less than the wall time does.
_MIN_STEPS = 3
# Without its marks, a server's waits for requests cannot be told from its work.
_SERVERS = ("vllm", "sglang")
_WHY_NO_CALLS_OF_SERVER = "the server did not mark its steps; `laptime load --profile` traces them"


def _is_loader_worker() -> bool:
    data: Any = sys.modules.get("torch.utils.data")
    return data is not None and data.get_worker_info() is not None


def _is_from_signal_handler(error: Exception) -> bool:
    """The program's handler may raise amid the hook. It is given the frame that calls it."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    for caller, frame in zip(frames, frames[1:]):
        for value in frame.f_locals.values():
            if any(each is caller for each in (value if type(value) is tuple else (value,))):
                return True
    return False


class Recorder:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._settings = json.loads(Path(folder, "settings.json").read_text())
        self.traces: bool = self._settings["trace"]
        self.is_on = True
        # The watchers may set these.
        self.expects_optimizer: Callable[[], bool] = lambda: False
        self.on_trace: Callable[[bool], None] = lambda is_kept: None
        self.on_change: list[Callable[[], None]] = []  # of `is_on` or the leader
        self._begin_process()
        os.register_at_fork(after_in_child=self._begin_forked_process)

    def guarded(self, action: Callable[..., Result], *args: Any) -> Result | None:
        """Does nothing if the hook is off."""
        return self.attempt(action, *args) if self.is_on else None

    def attempt(self, action: Callable[..., Result], *args: Any) -> Result | None:
        """Is for what must be done even if the hook is off, such as stopping a profiler."""
        try:
            return action(*args)
        except Exception as error:
            if _is_from_signal_handler(error):
                raise
            self.outbox.note_failure(error)
            self._turn_off()
            return None

    def wants(self, priority: Priority) -> bool:
        """Whether calls of that priority can still be the steps."""
        return self.is_on and (self.loop is None or self.loop.source.priority <= priority)

    def end_call(self, source: Source, began: int, call: Call, result: Any = None) -> None:
        loop = self.loop
        is_measured = loop is not None and loop.is_measured
        if not self._election.note_call(source, began, time.perf_counter_ns(), is_measured):
            return
        if loop is None or source is not loop.source:
            loop = self._follow(source)
        if loop is None or not self._is_on_one_thread():
            return
        loop.end_step(call, result)
        if loop.is_done:
            self._finish()
            self.outbox.note_done()

    def note_profiler(self) -> None:
        """Is called before any profiler of the framework starts, the hook's own too."""
        if not self.is_capture_starting and not (self.loop and self.loop.is_starting_profiler):
            self.stand_aside("the program runs a profiler of its own")

    def stand_aside(self, reason: str) -> None:
        """Turns the hook off, and keeps what it has measured."""
        if self.is_on:
            self.outbox.warn("stood-aside", f"{reason}, so laptime's hook stood aside")
            self._turn_off()

    def withdraw(self) -> None:
        """Turns the hook off, and drops what it has measured."""
        if self.is_on:
            self._turn_off()
            self.outbox.drop_steps()

    def _begin_process(self) -> None:
        self.outbox = Outbox(self._folder)
        self.loop: Loop | None = None
        self._election = Election()
        self._loops: list[Loop] = []  # One that another thread closed may have a window open.
        self.is_capture_starting = False
        self._thread: threading.Thread | None = None
        self._earlier_threads: weakref.WeakSet[threading.Thread] = weakref.WeakSet()
        self._awaits_exit = False

    def _begin_forked_process(self) -> None:
        """A forked process may be a rank. But one that a running loop forks is only its helper."""
        loop = self.loop
        self._parents_loops = self._loops  # Their profilers must not be destroyed here.
        self._begin_process()
        if loop is not None and loop.window is not None:
            self.guarded(loop.clock.framework.leave_trace)
        if loop is not None and not loop.is_warming_up:
            self.is_on = False
        self._announce_change()

    def _follow(self, source: Source) -> Loop | None:
        if _is_loader_worker():
            self._turn_off()
            return None
        if source.priority == Priority.CALL and any(name in sys.modules for name in _SERVERS):
            self.outbox.warn("no-steps", _WHY_NO_CALLS_OF_SERVER)
            return None
        loop, self.loop = self.loop, None
        if loop is not None:
            loop.close({})
        self._loops = [each for each in self._loops if each.window is not None]
        self._await_exit()
        context = LoopContext(
            Path(self._folder),
            self.outbox,
            self._settings["steps"],
            self.traces,
            may_be_preamble=lambda: source.priority == Priority.CALL and self.expects_optimizer(),
            attempt=self.attempt,
            on_trace=lambda is_kept: self.on_trace(is_kept),
        )
        self.loop = Loop(source, context)
        self._loops.append(self.loop)
        self._thread = None
        self._earlier_threads.clear()
        self._announce_change()
        return self.loop

    def _is_on_one_thread(self) -> bool:
        """Steps may move on to a new thread. But threads that take turns are no loop."""
        thread = threading.current_thread()
        if thread is self._thread:
            return True
        if thread in self._earlier_threads:
            self.outbox.warn("no-steps", "several threads run the model, so it has no steps")
            self.withdraw()
            return False
        if self._thread is not None and self._thread is not threading.main_thread():
            self._earlier_threads.add(self._thread)
        self._thread = thread
        return True

    def _await_exit(self) -> None:
        if self._awaits_exit:
            return
        self._awaits_exit = True
        atexit.register(self._finish)
        # A process that `multiprocessing` has forked skips `atexit`.
        if utilities := sys.modules.get("multiprocessing.util"):
            utilities.Finalize(None, self._finish, exitpriority=0)

    def _finish(self) -> None:
        for loop in self._loops:
            self.attempt(loop.cut_window)
        if self.loop and (reason := self.guarded(self.loop.why_untraced)):
            self.outbox.warn("no-trace", f"no trace was taken: {reason}")
        self._turn_off()

    def _turn_off(self) -> None:
        self.is_on = False
        loop, self.loop = self.loop, None
        try:
            self._announce_change()
            if loop is not None:
                loop.close(self._election.summary())
                if loop.source.calls < _MIN_STEPS:
                    self.outbox.drop_steps()
        except Exception as error:
            if _is_from_signal_handler(error):
                raise
            self.outbox.note_failure(error)

    def _announce_change(self) -> None:
        for listener in self.on_change:
            listener()
