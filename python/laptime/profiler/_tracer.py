"""Runs the framework's profiler over the window, and puts its trace in the folder."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from laptime._capture.framework import Framework, RankInfo, TraceOptions
from laptime.profiler._folder import Folder
from laptime.profiler._messages import print_message
from laptime.profiler._settings import Settings
from laptime.profiler._window import Window, planned_window, resumed_window


class Tracer:
    """Traces one window. A failure of the framework's profiler is printed, and the loop goes on."""

    def __init__(
        self, settings: Settings, framework: Framework, folder: Folder, start: int
    ) -> None:
        self._settings = settings
        self._framework = framework
        self._folder = folder
        self._rank_info: RankInfo = framework.rank_info()
        if start == 1 and settings.total_steps:  # A loop that counts from 1 includes the total.
            settings = replace(settings, total_steps=settings.total_steps + 1)
        self._window = planned_window(settings)
        self._scratch: Path | None = None  # set while the trace runs
        self._traced: list[int] = []
        self._steps_counted = start
        self._done = False
        self.path: Path | None = None
        if start > self._window.first:
            planned, self._window = self._window, resumed_window(settings, start)
            self._print_on_rank_zero(
                f"the run begins at step {start}, past the window's first step {planned.first}, "
                f"so it will trace {self._window}"
            )

    @property
    def running(self) -> bool:
        return self._scratch is not None

    def before_step(self, number: int) -> None:
        if self.running and number > self._window.last:
            self.stop()
        # Numbers may begin again with each epoch, so the steps are counted too.
        due = max(number, self._steps_counted) >= self._window.first
        self._steps_counted += 1
        if due and not self._done and not self.running:
            self._start()
        if self.running:
            self._traced.append(number)

    def is_last(self, number: int) -> bool:
        full = number >= self._window.last or len(self._traced) >= len(self._window)
        return self.running and full

    def stop(self, why: str = "") -> None:
        """Writes the trace, if one is running. `why` is added to the message about it."""
        if self._scratch is None:
            return
        scratch, self._scratch, self._done = self._scratch, None, True
        try:
            self._framework.wait()
        except Exception as error:
            print_message(f"the device failed, so the trace may lack its last work: {error}")
        try:
            self._publish(self._framework.stop_trace(scratch), why)
        except Exception as error:
            print_message(f"no trace: {error}")
        shutil.rmtree(scratch, ignore_errors=True)

    def close(self, last: int) -> None:
        if self.running:
            self.stop(f"; the loop ended before step {self._window.last}")
        elif not self._done:
            self._print_on_rank_zero(
                f"no trace: the loop ended at step {last}, and the window is {self._window}; "
                "lower skip_first_n_steps_for_profiler"
            )

    def _start(self) -> None:
        """Earlier steps' work must end first, or it would be in the trace."""
        self._framework.wait()
        scratch = None
        try:
            # A hidden folder beside the trace lets it be renamed into place when it is whole.
            scratch = Path(tempfile.mkdtemp(prefix=".tracing-", dir=self._folder.local))
            options = TraceOptions(self._settings.with_stack, self._settings.profile_memory)
            self._framework.start_trace(options, scratch)
            self._scratch = scratch
        except Exception as error:
            print_message(f"no trace: {error}")
            self._done = True
            if scratch is not None:
                shutil.rmtree(scratch, ignore_errors=True)

    def _publish(self, trace: Path, why: str) -> None:
        name = trace.name.replace("trace", f"trace_rank{self._rank_info.rank}", 1)
        self.path = trace.rename(self._folder.local / name)
        if not self._folder.publish(self.path):
            return
        if self._traced == sorted(set(self._traced)):
            steps = str(Window(self._traced[0], self._traced[-1]))
        else:  # The numbers began again, so a range would mislead.
            steps = f"{len(self._traced)} steps"
        self._print_on_rank_zero(f"traced {steps} to {self._folder.name}/{name}{why}")

    def _print_on_rank_zero(self, message: str) -> None:
        if self._rank_info.rank == 0:
            print_message(message)
