"""Watches what may be a step in PyTorch: optimizers, outermost calls, and a server's marks.

`torch.compile` must never see the hook, or it would compile other graphs. And a model's inner
modules must cost nothing more. Global module hooks fail on both counts. So while no model runs,
`Module.__call__` has other code, which is swapped back for the length of each outermost call.
"""

from __future__ import annotations

import functools
import re
import time
import weakref
from collections.abc import Callable
from typing import Any

import torch

from .patches import Function, call_before, wrap
from .recorder import Recorder
from .sources import Priority, Source
from .timer import Call, Moment
from .torch_clock import TorchClock, is_in_backward
from .torch_graphs import Graphs

# The names that vLLM, SGLang and ATOM give to their steps. laptime itself reads the details.
_SERVER_MARK = re.compile(r"execute_(\d+_)?context_\d|step\[[A-Z].*bs=|(prefill|decode)\[bs=")
# A program that has built an optimizer, and computes no gradients for this long, only evaluates.
_MAX_SECONDS_BEFORE_TRAINING = 60


def _never_compiling() -> bool:
    return False


# Dynamo takes this for true in the code that it traces. Old versions have it elsewhere.
_is_compiling: Callable[[], bool] = getattr(
    getattr(torch, "compiler", None), "is_dynamo_compiling", None
) or getattr(torch._utils, "is_compiling", _never_compiling)


def _armed_call(self: Any, *args: Any, **kwargs: Any) -> Any:
    """This code runs with the globals of PyTorch's module, so it can name nothing else."""
    return self._laptime_call(args, kwargs)


class _Calls:
    """Watches the outermost calls of models, compiled functions and graphs."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._call = torch.nn.Module.__call__
        self._plain_code = self._call.__code__
        self._is_inside = False
        self._of_modules: dict[int, Source | None] = {}  # by id, as a module may not be hashable
        self._of_functions: dict[object, Source] = {}
        self.graphs = Graphs(recorder, self.run)

        def call_module(module: Any, args: Any, kwargs: Any) -> Any:
            if _is_compiling():  # as under torch.export, which does not pass through torch.compile
                return module._call_impl(*args, **kwargs)
            source = recorder.guarded(self._source_of_module, module)
            return self.run(source, self._call, (module, *args), kwargs)

        torch.nn.Module._laptime_call = call_module
        wrap(torch, "compile", self._watch_compile)
        recorder.on_change.append(self._arm)
        self._arm()

    def run(self, source: Source | None, function: Function, args: Any, kwargs: Any) -> Any:
        """Calls the function. Without a source it is no step, but still hides what it calls."""
        recorder = self._recorder
        self._call.__code__ = self._plain_code
        if self._is_inside or not recorder.is_on:
            return function(*args, **kwargs)
        self._is_inside = True
        try:
            began = time.perf_counter_ns()
            result = function(*args, **kwargs)
            if source is not None:
                recorder.guarded(self._end_sized_call, source, began, args, kwargs)
            return result
        finally:
            self._is_inside = False
            self._arm()

    def end_call(self, source: Source, began: int, call: Call) -> None:
        # Backward runs a model's parts again if it was checkpointed, and on a thread of its own.
        if is_in_backward() or self.graphs.holds_back(source):
            return
        if self._recorder.wants(source.priority):
            self._recorder.end_call(source, began, call)

    def _end_sized_call(self, source: Source, began: int, args: Any, kwargs: Any) -> None:
        inputs = (kwargs.get("input_ids"), *args, *kwargs.values())
        first = next((each for each in inputs if type(each) is torch.Tensor), None)
        self.end_call(source, began, Call(size=0 if first is None else first.numel()))

    def _arm(self) -> None:
        is_armed = not self._is_inside and self._recorder.wants(Priority.CALL)
        self._call.__code__ = _armed_call.__code__ if is_armed else self._plain_code

    def _source_of_module(self, module: Any) -> Source | None:
        key = id(module)
        if key in self._of_modules:
            return self._of_modules[key]
        inner = module._modules.get("_orig_mod")  # It is the same model when it is compiled.
        if inner is not None:
            source = self._source_of_module(inner)
        else:
            source = _new_source_of_module(module)
        self._of_modules[key] = source
        weakref.finalize(module, self._of_modules.pop, key, None).atexit = False
        return source

    def _source_of_function(self, function: Any) -> Source | None:
        owner = getattr(function, "__self__", None)
        if isinstance(owner, torch.nn.Module):
            return self._source_of_module(owner)
        name = getattr(function, "__name__", "a function")
        new = Source(Priority.CALL, f"calls of compiled {name}", TorchClock, weight=1)
        return self._of_functions.setdefault(getattr(function, "__code__", name), new)

    def _watch_compile(self, original: Function) -> Function:
        def compile_watched(*args: Any, **kwargs: Any) -> Any:
            compiled = original(*args, **kwargs)
            model = args[0] if args else kwargs.get("model")
            is_function = model is not None and type(compiled) is type(compile_watched)
            if _is_compiling() or not is_function or compiled is model:
                return compiled

            @functools.wraps(compiled)
            def call(*args: Any, **kwargs: Any) -> Any:
                if _is_compiling() or self._is_inside:
                    return compiled(*args, **kwargs)
                source = self._recorder.guarded(self._source_of_function, model)
                return self.run(source, compiled, args, kwargs)

            return call

        return compile_watched


def _new_source_of_module(module: Any) -> Source | None:
    """A module with no weights, such as a loss or an image's transform, is no model."""
    tensors = [*module.parameters(), *module.buffers()]
    weight = sum(tensor.numel() for tensor in tensors if not torch.nn.parameter.is_lazy(tensor))
    if not tensors and not isinstance(module, torch.jit.ScriptModule):
        return None
    return Source(Priority.CALL, f"calls of {type(module).__name__}", TorchClock, max(weight, 1))


class _Optimizers:
    """Watches optimizers' steps. Of one that wraps others, only the outermost counts."""

    def __init__(self, recorder: Recorder, calls: _Calls) -> None:
        # After a graph break, a step runs as plain Python, but Dynamo compiles what that calls.
        self._guarded = getattr(torch, "_disable_dynamo", lambda same: same)(
            lambda action, optimizer: recorder.guarded(action, optimizer)
        )
        self._calls = calls
        self._is_inside = False
        self._sources: dict[int, Source] = {}  # by id
        self._built: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self._first_seen: dict[int, tuple[float, int]] = {}  # the time, and a parameter's version
        optimizer = torch.optim.Optimizer
        hook_step = optimizer.profile_hook_step
        # PyTorch wraps each class's step in this. Going around it keeps a trace's spans nested.
        optimizer.profile_hook_step = staticmethod(lambda step: self._watch(hook_step(step), 0))
        wrap(optimizer, "__init__", self._watch_init)
        # A step that the scaler skips is a step all the same.
        scaler = getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler
        scaler.step = self._watch(scaler.step, 1)
        recorder.expects_optimizer = self._is_step_expected

    def _watch_init(self, original: Function) -> Function:
        def init(optimizer: Any, *args: Any, **kwargs: Any) -> None:
            original(optimizer, *args, **kwargs)
            if not _is_compiling():
                self._guarded(self._source_of, optimizer)

        return init

    def _watch(self, step: Function, position: int) -> Function:
        """The optimizer is the argument at `position`."""

        @functools.wraps(step)
        def watched_step(*args: Any, **kwargs: Any) -> Any:
            if _is_compiling() or self._is_inside or len(args) <= position:
                return step(*args, **kwargs)
            self._is_inside = True
            try:
                result = step(*args, **kwargs)
            finally:
                self._is_inside = False
            self._guarded(self._end_step, args[position])
            return result

        return watched_step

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


class _Marks:
    """Watches the annotations that a server puts around its steps."""

    def __init__(self, recorder: Recorder, calls: _Calls) -> None:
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
            if not _is_compiling() and self._open is None and _SERVER_MARK.match(str(span.name)):
                self._recorder.guarded(self._begin_step, span)
            return original(span)

        return enter

    def _watch_exit(self, original: Function) -> Function:
        def leave(span: Any, *error: Any) -> Any:
            result = original(span, *error)
            if not _is_compiling() and span is self._open:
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


def watch_torch(recorder: Recorder) -> None:
    for name in ("_prepare_profiler", "_enable_profiler"):
        call_before(torch.autograd.profiler, name, recorder.note_profiler)
    calls = _Calls(recorder)
    _Optimizers(recorder, calls)
    _Marks(recorder, calls)
