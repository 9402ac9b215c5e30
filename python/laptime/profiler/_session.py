"""An enabled profiler. It times each step, and drives the tracer and the log."""

import operator
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from statistics import fmean
from typing import Any

from laptime._capture.framework import Framework, RankInfo
from laptime._errors import Error
from laptime.profiler._folder import open_folder
from laptime.profiler._frameworks import FRAMEWORKS, framework_in_use
from laptime.profiler._messages import print_message, print_output
from laptime.profiler._settings import Settings
from laptime.profiler._step_log import Measurement, StepLog, step_line
from laptime.profiler._summary import Summary, summarize
from laptime.profiler._termination import TerminationGuard
from laptime.profiler._tracer import Tracer

# Each upload copies the whole log, so they are rare. A job that is killed loses at most this much.
_SECONDS_BETWEEN_UPLOADS = 60

_open_folders: set[str] = set()  # the folders of this process's open profilers


def _unused_folder(folder: str) -> str:
    """Two profilers, as for training and for evaluation, must not share their files."""
    name = folder = folder.rstrip("/") or "/"
    while name in _open_folders:
        name += "-more"
    if name != folder:
        print_message(f"another profiler has {folder} open, so this one writes to {name}")
    return name


class Session:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._folder = open_folder(_unused_folder(settings.folder))
        _open_folders.add(self._folder.name)
        self._framework = Framework()
        self._rank_info = RankInfo()
        self._tracer: Tracer | None = None
        self._guard = TerminationGuard(self._save_before_signal)
        self._log: StepLog | None = None
        self._logs = settings.logs
        self._can_write = True
        self._printed_subjects: set[str] = set()
        self._uploader: threading.Thread | None = None
        self._had_flops = False
        self._last_upload = time.monotonic()
        self._last_end_ns: int | None = None
        self._number: int | None = None  # of the step that is open, or else of the last
        # These describe the step that is open.
        self._spans: ExitStack | None = None
        self._traced = False
        self._thread = 0
        self._start_ns = 0
        self._gap_ns: int | None = None  # since the end of the step before
        self._stages: dict[str, int] = {}
        self._open_stages: list[str] = []

    def begin_step(self, number: int | None) -> None:
        if self._spans is not None:
            raise Error(f"a step began inside step {self._number}; use stage() for its parts")
        entered = time.perf_counter_ns()
        if number is None:
            number = 0 if self._number is None else self._number + 1
        else:
            number = _step_number(number)
        if self._number is None:
            self._set_up(number)
        if number == self._number:
            advice = "with gradient accumulation, put the micro-batches inside one step"
            self._print_once("", f"step {number} comes twice; {advice}")
        self._number = number
        with self._switching_trace():
            if self._tracer:
                self._tracer.before_step(number)
            self._spans = ExitStack()
            self._thread = threading.get_ident()
            self._stages = {}
            self._traced = self._tracing
            if self._traced:
                self._spans.enter_context(self._framework.step_span(number))
        self._gap_ns = None if self._last_end_ns is None else entered - self._last_end_ns
        self._start_ns = time.perf_counter_ns()

    def end_step(self, values: dict[str, Any]) -> None:
        assert self._number is not None
        is_last = self._tracer is not None and self._tracer.is_last(self._number)
        ended = self._start_ns
        try:
            # Waiting keeps the host from running ahead, so it is done only where it is needed.
            if self._logs or is_last:
                ended = self._framework.wait(values.values())
        except BaseException as error:
            self.abandon_step(type(error))
            raise
        duration = ended - self._start_ns
        with self._switching_trace():
            self._close_spans()
            if self._tracer and is_last:
                self._tracer.stop()
            if self._logs:
                self._report(self._measure(self._number, duration, self._traced, values))
        self._last_end_ns = time.perf_counter_ns()

    def abandon_step(self, cause: type[BaseException]) -> None:
        """Ends a step that raised. The loop may not continue, so the trace is written now."""
        with self._switching_trace():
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
        with self._switching_trace():
            self._close_spans()
            if self._number is None:
                print_message("no step ran; put each inside `with profiler.step():`")
            elif self._tracer:
                self._tracer.close(self._number)
        if self._uploader:
            self._uploader.join()
        if self._log:
            self._log.close()
            self._upload_log()
        summary = summarize(
            self._log.paths[0] if self._log else None,
            self._tracer.path if self._tracer else None,
            self._folder.name,
            has_flops=self._settings.tflops_per_step is not None or self._had_flops,
        )
        self._folder.release()
        _open_folders.discard(self._folder.name)
        if self._rank_info.rank == 0 and (text := repr(summary)):
            print_output(text)
        return summary

    @property
    def _tracing(self) -> bool:
        return self._tracer is not None and self._tracer.running

    @contextmanager
    def _switching_trace(self) -> Iterator[None]:
        """Wraps a block that may start or stop the trace. Signals are caught only while tracing."""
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
            self._framework.mark_cut_short()
        self._close_spans()
        self._last_end_ns = None
        if self._tracer:
            self._tracer.stop(why)

    def _save_before_signal(self, signal_name: str) -> None:
        if self._tracing:
            self._stop_early(signal_name)
        self._upload_log()

    def _set_up(self, number: int) -> None:
        """Runs at the first step, when the loop has imported its framework and joined its job."""
        settings = self._settings
        self._framework = FRAMEWORKS.get(settings.framework or "", framework_in_use)()
        self._rank_info = self._framework.rank_info()
        # A loop that begins at 0 or 1 is a new run. Any other resumes from a checkpoint.
        self._folder.move_earlier_run(self._rank_info, resumes=number > 1)
        if settings.enable_profiler:
            self._tracer = Tracer(settings, self._framework, self._folder, number)
        if not self._logs:
            return
        self._framework.wait()  # or the first step would include the time of the set-up
        if self._rank_info.rank == 0 and settings.tflops_per_step:
            print_output(f"Calculated TFLOPs per pass: {settings.tflops_per_step:.4f}")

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

    def _measure(
        self, step: int, duration_ns: int, traced: bool, values: dict[str, Any]
    ) -> Measurement:
        numbers = {}
        for name, value in values.items():
            try:
                numbers[name] = _mean(self._framework.to_python(value))
            except Exception as error:
                self._print_once(name, f"step {step}: {name} is not logged: {error}")
        self._had_flops |= "tflops" in numbers
        return Measurement(
            step=step,
            duration_ns=duration_ns,
            before_ns=self._gap_ns,
            profiled=traced,
            tflops=numbers.pop("tflops", self._settings.tflops_per_step),
            tokens=numbers.pop("tokens", self._settings.tokens_per_step),
            loss=numbers.pop("loss", None),
            peak_memory=self._framework.peak_memory(),
            stages_ns=self._stages,
            scalars=numbers,
        )

    def _report(self, step: Measurement) -> None:
        if self._rank_info.rank == 0:
            print_output(step_line(step))
        if not self._can_write:
            return
        try:
            if self._log is None:
                self._log = StepLog(
                    self._folder.local, self._settings, self._framework, self._rank_info
                )
            self._log.add(step)
        except OSError as error:
            # A full disk is no reason to lose the training.
            self._can_write = False
            print_message(
                f"{self._folder.name}: no more steps are written, from step {step.step}: {error}"
            )
        due = time.monotonic() - self._last_upload > _SECONDS_BETWEEN_UPLOADS
        if due and not (self._uploader and self._uploader.is_alive()):
            self._uploader = threading.Thread(target=self._upload_log, daemon=True)
            self._uploader.start()

    def _print_once(self, subject: str, message: str) -> None:
        if subject not in self._printed_subjects:
            print_message(message)
        self._printed_subjects.add(subject)

    def _upload_log(self) -> None:
        if self._log:
            for path in self._log.paths:
                self._folder.publish(path)
        self._last_upload = time.monotonic()


def _mean(value: Any) -> float:
    if isinstance(value, list | tuple):
        return fmean(map(_mean, value))
    return float(value)


def _step_number(number: int) -> int:
    with suppress(TypeError):
        if operator.index(number) >= 0:
            return operator.index(number)
    raise Error(f"a step's number is {number!r}, and must be a whole number from 0 up")
