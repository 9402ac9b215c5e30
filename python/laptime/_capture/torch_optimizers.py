"""Watches optimizers' steps. Of one that wraps others, only the outermost counts."""

from __future__ import annotations

import functools
import time
import weakref
from typing import Any

import torch

from .patches import Function, wrap
from .recorder import Recorder
from .sources import Priority, Source
from .timer import Call
from .torch_calls import Calls, is_compiling
from .torch_clock import TorchClock

# A program that has built an optimizer, and computes no gradients for this long, only evaluates.
_MAX_SECONDS_BEFORE_TRAINING = 60


class Optimizers:
    def __init__(self, recorder: Recorder, calls: Calls) -> None:
        # After a graph break, a step runs as plain Python, but Dynamo compiles what that calls.
        self._guarded = getattr(torch, "_disable_dynamo", lambda same: same)(
            lambda action, optimizer: recorder.guarded(action, optimizer)
        )
        self._calls = calls
        self.is_inside = False
        self._sources: dict[int, Source] = {}  # by id
        self._built: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._first_seen: dict[int, tuple[float, int]] = {}  # the time, and a parameter's version
        optimizer = torch.optim.Optimizer
        hook_step = optimizer.profile_hook_step
        # PyTorch wraps each class's step in this. Going around it keeps a trace's spans nested.
        optimizer.profile_hook_step = staticmethod(lambda step: _watched_step(hook_step(step), 0))
        wrap(optimizer, "__init__", self._watch_init)
        # A step that the scaler skips is a step all the same.
        scaler = getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler
        scaler.step = _watched_step(scaler.step, 1)
        torch._laptime_optimizers = self
        recorder.expects_optimizer = self._is_step_expected

    def _watch_init(self, original: Function) -> Function:
        def init(optimizer: Any, *args: Any, **kwargs: Any) -> None:
            original(optimizer, *args, **kwargs)
            if not is_compiling():
                self._guarded(self._source_of, optimizer)

        return init

    def note_step(self, optimizer: Any) -> None:
        self._guarded(self._end_step, optimizer)

    def _end_step(self, optimizer: Any) -> None:
        source = self._source_of(optimizer)
        self._calls.end_call(source, source.began, Call())

    def _source_of(self, optimizer: Any) -> Source:
        key = id(optimizer)
        if key not in self._built:
            self._built[key] = optimizer
            name = f"updates by {type(optimizer).__name__}"
            began = time.perf_counter_ns()
            self._sources[key] = Source(Priority.OPTIMIZER, name, TorchClock, began=began)
            weakref.finalize(optimizer, self._sources.pop, key, None).atexit = False
        return self._sources[key]

    def _is_step_expected(self) -> bool:
        """Whether an optimizer has yet to step, as during accumulation or a first evaluation."""
        for key, optimizer in self._built.items():
            parameters = (p for group in optimizer.param_groups for p in group["params"])
            parameter = next((p for p in parameters if p.requires_grad), None)
            if parameter is None or parameter.is_inference():
                continue
            now = time.monotonic()
            since, version = self._first_seen.setdefault(key, (now, parameter._version))
            if parameter._version != version:
                return False  # It steps where the hook cannot see, as in compiled code.
            if parameter.grad is not None or now - since < _MAX_SECONDS_BEFORE_TRAINING:
                return True
        return False


def _watched_step(step: Function, position: int) -> Function:
    """The optimizer is the argument at `position`. Its class may be pickled with this wrapper."""

    @functools.wraps(step)
    def watched_step(*args: Any, **kwargs: Any) -> Any:
        watcher = None if is_compiling() else getattr(torch, "_laptime_optimizers", None)
        if watcher is None or watcher.is_inside or len(args) <= position:
            return step(*args, **kwargs)
        watcher.is_inside = True
        try:
            result = step(*args, **kwargs)
        finally:
            watcher.is_inside = False
        watcher.note_step(args[position])
        return result

    return watched_step
