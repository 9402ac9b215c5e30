"""Follows one source's steps: times them all, waits until they are steady, and traces a few."""

from __future__ import annotations

import inspect
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import planner
from .outbox import Outbox
from .planner import Plan, Sample
from .ranks import Ranks
from .signals import holding_signals, is_main_thread
from .sources import Source
from .timer import Call, Moment, Timer
from .window import Window

# Without --steps, the program may end at any time, so the window comes after only a few steady
# steps. A device's profiler slows the steps after it too, so there it waits for more, unless they
# are long or hardly vary.
_MIN_STEADY_STEPS = 5
_QUIET_STEPS_ON_DEVICE = 15
_STEADY_STEPS_ON_DEVICE = 30
_STEADY_NS_ON_DEVICE = 10e9
# Ranks that cannot agree on the end of the warm-up take it to be this many steps.
_FIXED_WARMUP_STEPS = 10
# A loader runs ahead while the profiler starts. Until the loop is back at this share of its usual
# pace, or for at most so many steps, the trace would not show that it waits for data.
_MIN_SHARE_OF_PACE = 0.8
_MAX_SETTLING_STEPS = 24
# Python's frames are most of a trace, so a window that takes longer than this goes without them.
_MAX_NS_WITH_STACK = 20e9
# Later steps are searched for what the trace lacks, whenever their count has grown by this factor.
_STEPS_BEFORE_SEARCH = 20
_GROWTH_BETWEEN_SEARCHES = 1.25
_MAX_SEARCHED_STEPS = 5000

Steps = Generator[None, None, None]  # It yields to wait for the end of the next step.


@dataclass(frozen=True)
class LoopContext:
    hook_folder: Path
    outbox: Outbox
    steps: int | None  # as given by --steps
    traces: bool
    may_be_preamble: Callable[[], bool]  # Better steps are expected, so these are not traced yet.
    attempt: Callable[[Callable[[], None]], None]  # It turns an error into a warning.
    on_trace: Callable[[bool], None]  # It hears when a window opens, and when it has been kept.


class Loop:
    def __init__(self, source: Source, context: LoopContext) -> None:
        """The source has just ended a call, which `end_step` is told of next."""
        self.source = source
        self.clock = source.make_clock()
        self.is_measured = False
        self.is_done = False
        self.is_starting_profiler = False
        self.window: Window | None = None
        self._context = context
        self._framework = self.clock.framework
        self._rank = self._framework.rank_info()
        context.outbox.begin_steps(self._rank.rank, source.priority, source.name)
        self._ranks = Ranks(context.hook_folder, self._rank, f"{source.priority:d}-{source.calls}")
        self._timer = self._open_log()
        self._samples: list[Sample] = []
        self._keeps_samples = True
        self._steady_from = self._timer.count + 1  # The first step's start is a guess.
        self._is_steady = False
        self._is_on_device = False
        self._traced = range(0)
        self._has_room_for_stacks = True
        self._profiled_until = 0
        self._notes: dict[str, Any] = {}  # for the next step's line
        self._result: Any = None
        self._pause = ExitStack()  # It holds signals until the course has yielded.
        self._course = self._run()
        self._timer.write({"steady_from": self._steady_from})

    def end_step(self, call: Call, result: Any) -> None:
        notes, self._notes = self._notes, {}
        if self.window is not None or self._timer.count < self._profiled_until:
            notes["profiled"] = True
        elif self._profiled_until and self._is_on_device:
            notes["after_trace"] = True
        self._timer.end_step(self.clock.now(result), call, notes)
        self._take_samples()
        if self.window is not None and not is_main_thread():
            return  # The watchdog ends the window.
        self._result = result
        with ExitStack() as self._pause:
            next(self._course, None)
            self._result = None

    def restart_warmup(self) -> None:
        """Says that the open step sets something up, so that it and all before it are warm-up."""
        self._steady_from = self._timer.count + 1
        self._samples.clear()
        self._timer.write({"steady_from": self._steady_from})

    @property
    def is_warming_up(self) -> bool:
        return not self._is_steady

    def cut_window(self) -> None:
        """Ends the window amid a step, and keeps its trace unless there is one already."""
        if self.window is not None and is_main_thread():
            with ExitStack() as pause:
                self._stop_window(pause, keeps=not self._traced)

    def close(self, last_line: dict[str, object]) -> None:
        try:
            self._timer.write(last_line)
            self.cut_window()
            self._timer.await_device()
            self._take_samples(at_once=True)
            if not self._is_steady and self._samples:
                self._note_steady(planner.without_warmup(self._samples)[0].number)
        finally:
            self._timer.close()

    def why_untraced(self) -> str | None:
        if self._traced or not self._context.traces:
            return None
        if not self._framework.can_trace():
            return "this PyTorch was built without Kineto, its profiler"
        if self._context.may_be_preamble():
            return "the program built an optimizer, and laptime waited for its steps"
        if self._profiled_until:
            return "the loop ended or paused before a whole step was traced"
        if self.is_measured:
            return "the steps ran outside the main thread"
        return f"the loop ended after {self._timer.count} steps, before enough were steady"

    def _open_log(self) -> Timer:
        source = self.source
        header = self._framework.log_header()
        header.update(version=2, steps_by=source.priority.name.lower(), steps_are=source.name)
        path = self._context.outbox.profile / f"steps_rank{self._rank.rank}.jsonl"
        earlier = list(source.ends)[:-1]
        began = source.began if len(source.ends) == source.calls else earlier.pop(0)
        timer = Timer(self.clock, path, header, began)
        for end in earlier:
            timer.end_step(Moment(end), Call(), {})
        return timer

    def _take_samples(self, at_once: bool = False) -> None:
        for step in self._timer.take_finished(at_once):
            is_sample = step.number >= self._steady_from and "profiled" not in step.notes
            if is_sample and self._keeps_samples:
                call = step.call
                self._samples.append(Sample(step.number, step.duration_ns, call.mark, call.size))

    def _run(self) -> Steps:
        """The course of a loop, from its first step."""
        context = self._context
        while len(self._samples) < 2 or context.may_be_preamble():
            yield
        self._is_on_device = self._framework.device_name() is not None
        can_agree = self._ranks.meet()
        if can_agree:
            plan = yield from self._await_plan("first", self._plan_first_window)
        else:
            start = _FIXED_WARMUP_STEPS + (context.steps or _STEADY_STEPS_ON_DEVICE)
            plan = Plan(start, _FIXED_WARMUP_STEPS, _MIN_STEADY_STEPS)
        yield from self._trace(plan, "first", settles=can_agree)
        self.is_measured = True
        if context.traces and can_agree and not (context.steps and self._traced):
            plan = yield from self._await_plan("second", self._second_window_planner())
            yield from self._trace(plan, "second", settles=True)
        self._keeps_samples = False
        # The other ranks have written their traces when they get here too.
        for _ in range(self._ranks.notice):
            yield
        self.is_done = context.steps is not None

    def _await_plan(
        self, topic: str, propose: Callable[[], Plan | None]
    ) -> Generator[None, None, Plan]:
        while True:
            proposal = propose()
            agreed = self._ranks.agree(topic, list(proposal) if proposal else None)
            if agreed is not None:
                return Plan(*agreed)
            yield

    def _plan_first_window(self) -> Plan | None:
        wanted = self._context.steps or _MIN_STEADY_STEPS
        if len(self._samples) < wanted:
            return None
        if not self._context.steps and self._is_on_device:
            fitting = int(_STEADY_NS_ON_DEVICE / max(planner.usual_ns(self._samples), 1))
            are_quiet = planner.are_quiet(self._samples[-_QUIET_STEPS_ON_DEVICE:])
            most = _QUIET_STEPS_ON_DEVICE if are_quiet else _STEADY_STEPS_ON_DEVICE
            wanted = max(min(fitting, most), wanted)
        steady = planner.steady_steps(self._samples, wanted)
        if steady is None:
            return None
        return planner.plan_window(steady, self._timer.count + self._ranks.notice)

    def _second_window_planner(self) -> Callable[[], Plan | None]:
        usual_then = planner.usual_ns(self._samples)
        next_search = len(self._samples) + (_STEPS_BEFORE_SEARCH if self._traced else 1)

        def propose() -> Plan | None:
            nonlocal next_search
            if len(self._samples) < next_search:
                return None
            next_search = int(len(self._samples) * _GROWTH_BETWEEN_SEARCHES) + 1
            self._keeps_samples = next_search <= _MAX_SEARCHED_STEPS
            if not planner.is_trace_outdated(self._traced, usual_then, self._samples):
                return None
            return planner.plan_window(self._samples, self._timer.count + self._ranks.notice)

        return propose

    def _note_steady(self, first: int) -> None:
        self._is_steady = True
        self._samples = [each for each in self._samples if each.number >= first] or self._samples
        self._timer.write({"steady_from": self._samples[0].number})

    def _trace(self, plan: Plan, topic: str, settles: bool) -> Steps:
        while self._timer.count < plan.start or not self._samples:
            yield
        self.clock.wait(self._result)
        self._take_samples(at_once=True)
        if not self._is_steady:
            self._note_steady(plan.steady_from)
            self._notes["peak_memory_bytes"] = self._framework.peak_memory()
        if not (self._context.traces and self._framework.can_trace() and is_main_thread()):
            return
        window = self._start_window(plan)
        first = yield from self._settle(window, topic, settles and not plan.aim)
        settling_steps = first - plan.start
        while self.window is window and self._timer.count < first + plan.length:
            if self._timer.count >= first:
                window.mark_step(self._timer.count)
            yield
            self._end_traced_step(window)
        if self.window is window:
            self._stop_window(self._pause, keeps=True)
        # A loader has run ahead again, and other ranks may still be writing their traces.
        self._profiled_until = self._timer.count + max(settling_steps, self._ranks.notice, 1)

    def _settle(self, window: Window, topic: str, may_extend: bool) -> Generator[None, None, int]:
        """Lets the loop regain its pace under the profiler. Returns the first step to mark."""
        began, start = time.perf_counter_ns(), self._timer.count
        pace = _MIN_SHARE_OF_PACE * planner.mean_ns(self._samples)
        # After a wait for the device, it takes a step to fill its queue again.
        refill = int(self._is_on_device)
        while True:
            yield
            self._end_traced_step(window)
            if not may_extend or self.window is not window:
                return self._timer.count
            self.clock.wait(self._result)
            steps = self._timer.count - start
            proposal = None
            if time.perf_counter_ns() - began >= steps * pace or steps >= _MAX_SETTLING_STEPS:
                proposal = [self._timer.count + max(self._ranks.notice, refill)]
            if agreed := self._ranks.agree(f"{topic}-marks", proposal):
                return agreed[0]

    def _end_traced_step(self, window: Window) -> None:
        if self.window is not window:
            return
        self.clock.end_traced_step(self._result)
        window.end_step()

    def _start_window(self, plan: Plan) -> Window:
        length_ns = plan.length * planner.mean_ns(self._samples)
        self._pause.enter_context(holding_signals())
        self._context.on_trace(False)
        self.is_starting_profiler = True
        try:
            self.window = Window(
                self._framework,
                self._context.outbox.folder / "scratch",
                with_stack=self._has_room_for_stacks and length_ns <= _MAX_NS_WITH_STACK,
                longest_step_seconds=max(sample.ns for sample in self._samples) / 1e9,
                on_overdue=lambda: self._context.attempt(self._cut_overdue_window),
            )
        finally:
            self.is_starting_profiler = False
        self._timer.restart_step()
        return self.window

    def _cut_overdue_window(self) -> None:
        is_between_steps = inspect.getgeneratorstate(self._course) == inspect.GEN_RUNNING
        if not is_between_steps and self.clock.can_interrupt():
            self.cut_window()

    def _stop_window(self, pause: ExitStack, keeps: bool) -> None:
        try:
            self.clock.wait(self._result)
        finally:
            pause.enter_context(holding_signals())
            window, self.window = self.window, None
            if window is not None:  # The watchdog may have ended it during the wait.
                self._end_trace(window, keeps)
        self._timer.restart_step()

    def _end_trace(self, window: Window, keeps: bool) -> None:
        self._profiled_until = self._timer.count + 1
        self._has_room_for_stacks &= not window.is_full
        # Too few steps are no better than none, if they can be traced again without stacks.
        if keeps and len(window.marked) > window.is_full:
            window.stop(self._context.outbox.profile / f"trace_rank{self._rank.rank}")
            self._traced = window.marked
            self._context.on_trace(True)
        else:
            window.stop(None)
