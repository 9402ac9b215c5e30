"""Watches the annotations that a server puts around its steps."""

from __future__ import annotations

import re
import time
from typing import Any

import torch

from .patches import Function, wrap
from .recorder import Recorder
from .sources import Priority, Source
from .timer import Call, Moment
from .torch_calls import Calls, is_compiling
from .torch_clock import TorchClock

# The names that vLLM, SGLang and ATOM give to their steps. laptime itself reads the details.
_SERVER_MARK = re.compile(r"execute_(\d+_)?context_\d|step\[[A-Z].*bs=|(prefill|decode)\[bs=")


class Marks:
    def __init__(self, recorder: Recorder, calls: Calls) -> None:
        self._recorder = recorder
        self._calls = calls
        self._source = Source(Priority.MARK, "annotations of the server", TorchClock)
        self._open: Any = None  # the outermost annotation
        self._entered = Moment(0)
        annotation = torch.autograd.profiler.record_function
        wrap(annotation, "__enter__", self._watch_enter)
        wrap(annotation, "__exit__", self._watch_exit)

    def _watch_enter(self, original: Function) -> Function:
        def enter(span: Any) -> Any:
            if not is_compiling() and self._open is None and _SERVER_MARK.match(str(span.name)):
                self._recorder.guarded(self._begin_step, span)
            return original(span)

        return enter

    def _watch_exit(self, original: Function) -> Function:
        def leave(span: Any, *error: Any) -> Any:
            result = original(span, *error)
            if not is_compiling() and span is self._open:
                self._open = None
                call = Call(mark=span.name, entered=self._entered)
                self._recorder.guarded(
                    self._calls.end_call, self._source, self._entered.host_ns, call
                )
            return result

        return leave

    def _begin_step(self, span: Any) -> None:
        loop = self._recorder.loop
        self._open = span
        self._entered = Moment(time.perf_counter_ns())
        if loop is not None and loop.source is self._source and loop.clock.can_interrupt():
            self._entered = loop.clock.now()
