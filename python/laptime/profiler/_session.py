"""A profiler that is on: it times each step, and tells the tracer and the log."""

import operator
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from statistics import fmean
from typing import Any

from laptime._errors import Error
from laptime.profiler._folder import open_folder
from laptime.profiler._frameworks import FRAMEWORKS, Framework, Place, framework_in_use
from laptime.profiler._messages import say, show
from laptime.profiler._settings import Settings
from laptime.profiler._step_log import Measurement, StepLog, step_line
from laptime.profiler._summary import Summary, summarise
from laptime.profiler._termination import TerminationGuard
from laptime.profiler._tracer import Tracer

_SECONDS_BETWEEN_UPLOADS = 60
# An annotation inside a step that did not run to its end, by which laptime leaves it out of means.
_CUT_SHORT = "laptime: cut short"

_in_use: set[str] = set()  # the folders of this process's open profilers


def _unused(folder: str) -> str:
    """Two profilers, as for training and for evaluation, must not share their files."""
    name = folder = folder.rstrip("/") or "/"
    while name in _in_use:
        name += "-more"
    if name != folder:
        say(f"another profiler has {folder} open, so this one writes to {name}")
    return name


class Session:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._folder = open_folder(_unused(settings.folder))
        _in_use.add(self._folder.name)
        self._framework = Framework()
        self._place = Place()
        self._tracer: Tracer | None = None
        self._guard = TerminationGuard(self._save_before)
        self._log: StepLog | None = None
        self._logs = settings.logs
        self._writes = True
        self._said: set[str] = set()
        self._uploader: threading.Thread | None = None
        self._had_flops = False
        self._uploaded = time.monotonic()
        self._ended: int | None = None
        self._number: int | None = None  # of the step that is open, or else of the last
        # Of the step that is open:
        self._spans: ExitStack | None = None
        self._traced = False
        self._thread = 0
        self._began = 0
        self._before: int | None = None
        self._stages: dict[str, int] = {}
        self._open_stages: list[str] = []

    def begin_step(self, number: int | None) -> None:
        if self._spans is not None:
            raise Error(f"a step began inside step {self._number}; use stage() for its parts")
        entered = time.perf_counter_ns()
        following = 0 if self._number is None else self._number + 1
        number = following if number is None else _step_number(number)
        if self._number is None:
            self._meet_framework(number)
        if number == self._number:
            advice = "with gradient accumulation, put the micro-batches inside one step"
            self._say_once("", f"step {number} comes twice; {advice}")
        self._number = number
        with self._switching():
            if self._tracer:
                self._tracer.before_step(number)
            self._spans, self._thread, self._stages = ExitStack(), threading.get_ident(), {}
            self._traced = self._tracing
            if self._traced:
                self._spans.enter_context(self._framework.step_span(number))
        self._before = None if self._ended is None else entered - self._ended
        self._began = time.perf_counter_ns()

    def end_step(self, values: dict[str, Any]) -> None:
        assert self._number is not None
        is_last = self._tracer is not None and self._tracer.is_last(self._number)
        try:
            results = values.values()
            ended = self._framework.wait(results) if self._logs or is_last else self._began
        except BaseException as error:
            self.abandon_step(type(error))
            raise
        duration = ended - self._began
        with self._switching():
            self._close_spans()
            if self._tracer and is_last:
                self._tracer.stop()
            if self._logs:
                self._report(self._measure(self._number, duration, self._traced, values))
        self._ended = time.perf_counter_ns()

    def abandon_step(self, cause: type[BaseException]) -> None:
        """The loop may not go on, so the trace is written now."""
        with self._switching():
            self._stop_early(cause.__name__)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        in_step = self._spans is not None and threading.get_ident() == self._thread
        timed = in_step and self._logs and self._settings.wait_for_stages
        with ExitStack() as spans:
            if self._tracing:
                spans.enter_context(self._framework.stage_span(name))
            if timed:
                spans.enter_context(self._timed_stage(name))
            yield

    def close(self) -> Summary:
        with self._switching():
            self._close_spans()
            if self._number is None:
                say("no step ran; put each inside `with profiler.step():`")
            elif self._tracer:
                self._tracer.close(self._number)
        if self._uploader:
            self._uploader.join()
        if self._log:
            self._log.close()
            self._upload_log()
        summary = summarise(
            self._log.paths[0] if self._log else None,
            self._tracer.path if self._tracer else None,
            self._folder.name,
            has_flops=self._settings.tflops_per_step is not None or self._had_flops,
        )
        self._folder.release()
        _in_use.discard(self._folder.name)
        if self._place.rank == 0 and (text := repr(summary)):
            show(text)
        return summary

    @property
    def _tracing(self) -> bool:
        return self._tracer is not None and self._tracer.running

    @contextmanager
    def _switching(self) -> Iterator[None]:
        """For a block that may start or stop the trace. Signals are caught only while that runs."""
        with self._guard.deferred():
            try:
                yield
            finally:
                if self._tracing:
                    self._guard.arm()
                else:
                    self._guard.disarm()

    def _stop_early(self, cause: str) -> None:
        why = f"; {cause} came after step {self._number}"
        if self._spans is not None and self._tracing:
            why = f"; {cause} cut step {self._number} short"
            with self._framework.stage_span(_CUT_SHORT):
                pass
        self._close_spans()
        self._ended = None
        if self._tracer:
            self._tracer.stop(why)

    def _save_before(self, signal_name: str) -> None:
        if self._tracing:
            self._stop_early(signal_name)
        self._upload_log()

    def _meet_framework(self, number: int) -> None:
        """Only now, since the loop has by now imported it and joined its job."""
        settings = self._settings
        self._framework = FRAMEWORKS.get(settings.framework or "", framework_in_use)()
        self._place = self._framework.place()
        self._folder.make_room(self._place, resumes=number > 1)
        if settings.enable_profiler:
            self._tracer = Tracer(settings, self._framework, self._folder, number)
        if self._logs:
            self._framework.wait()  # or the first step would have the set-up's time
        if self._logs and self._place.rank == 0 and settings.tflops_per_step:
            show(f"Calculated TFLOPs per pass: {settings.tflops_per_step:.4f}")

    @contextmanager
    def _timed_stage(self, name: str) -> Iterator[None]:
        self._framework.wait()
        self._open_stages.append(name.replace("/", "."))
        path, began = "/".join(self._open_stages), time.perf_counter_ns()
        try:
            yield
            self._stages[path] = self._stages.get(path, 0) + self._framework.wait() - began
        finally:
            self._open_stages.pop()

    def _close_spans(self) -> None:
        spans, self._spans = self._spans, None
        if spans is not None:
            spans.close()

    def _measure(self, step: int, time: int, traced: bool, values: dict[str, Any]) -> Measurement:
        numbers = {}
        for name, value in values.items():
            try:
                numbers[name] = _mean(self._framework.on_host(value))
            except Exception as error:
                self._say_once(name, f"step {step}: {name} is not logged: {error}")
        self._had_flops |= "tflops" in numbers
        return Measurement(
            step=step,
            duration_ns=time,
            before_ns=self._before,
            profiled=traced,
            tflops=numbers.pop("tflops", self._settings.tflops_per_step),
            tokens=numbers.pop("tokens", self._settings.tokens_per_step),
            loss=numbers.pop("loss", None),
            peak_memory=self._framework.peak_memory(),
            stages_ns=self._stages,
            scalars=numbers,
        )

    def _report(self, step: Measurement) -> None:
        if self._place.rank == 0:
            show(step_line(step))
        if not self._writes:
            return
        try:
            if self._log is None:
                self._log = StepLog(
                    self._folder.local, self._settings, self._framework, self._place
                )
            self._log.add(step)
        except OSError as error:
            # A full disk is no reason to lose the training.
            self._writes = False
            say(f"{self._folder.name}: no more steps are written, from step {step.step}: {error}")
        due = time.monotonic() - self._uploaded > _SECONDS_BETWEEN_UPLOADS
        if due and not (self._uploader and self._uploader.is_alive()):
            self._uploader = threading.Thread(target=self._upload_log, daemon=True)
            self._uploader.start()

    def _say_once(self, subject: str, message: str) -> None:
        if subject not in self._said:
            say(message)
        self._said.add(subject)

    def _upload_log(self) -> None:
        for path in self._log.paths if self._log else ():
            self._folder.publish(path)
        self._uploaded = time.monotonic()


def _mean(value: Any) -> float:
    return fmean(map(_mean, value)) if isinstance(value, list | tuple) else float(value)


def _step_number(number: int) -> int:
    with suppress(TypeError):
        if operator.index(number) >= 0:
            return operator.index(number)
    raise Error(f"a step's number is {number!r}, and must be a whole number from 0 up")
