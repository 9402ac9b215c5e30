"""Watches the outermost calls of PyTorch's models and compiled functions.

`torch.compile` must never see the hook, or it would compile other graphs. And a model's inner
modules must cost nothing more. Global module hooks fail on both counts. So while no model runs,
`Module.__call__` has other code, which is swapped back for the length of each outermost call.
"""

from __future__ import annotations

import functools
import time
import weakref
from collections.abc import Callable
from typing import Any

import torch

from .patches import Function, wrap
from .recorder import Recorder
from .sources import Priority, Source
from .timer import Call
from .torch_clock import TorchClock, is_in_backward
from .torch_graphs import Graphs


def _never_compiling() -> bool:
    return False


# Dynamo takes this for true in the code that it traces. Old versions have it elsewhere.
is_compiling: Callable[[], bool] = getattr(
    getattr(torch, "compiler", None), "is_dynamo_compiling", None
) or getattr(torch._utils, "is_compiling", _never_compiling)


def _armed_call(self: Any, *args: Any, **kwargs: Any) -> Any:
    """This code runs with the globals of PyTorch's module, so it can name nothing else."""
    return self._laptime_call(args, kwargs)


class Calls:
    """Watches the outermost calls of models, compiled functions and graphs."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._call = torch.nn.Module.__call__
        self._plain_code = self._call.__code__
        self.is_inside = False
        self._of_modules: dict[int, Source | None] = {}  # by id, as a module may not be hashable
        self._of_functions: dict[object, Source] = {}
        self.graphs = Graphs(recorder, self.run)

        def call_module(module: Any, args: Any, kwargs: Any) -> Any:
            if is_compiling():  # as under torch.export, which does not pass through torch.compile
                return module._call_impl(*args, **kwargs)
            # torch.jit.trace would record what the hook asks of tensors.
            is_traced = torch._C._get_tracing_state()
            source = None if is_traced else recorder.guarded(self._source_of_module, module)
            return self.run(source, self._call, (module, *args), kwargs)

        torch.nn.Module._laptime_call = call_module
        torch._laptime_calls = self
        wrap(torch, "compile", self._watch_compile)
        recorder.on_change.append(self._arm)
        self._arm()

    def run(self, source: Source | None, function: Function, args: Any, kwargs: Any) -> Any:
        """Calls the function. Without a source it is no step, but still hides what it calls."""
        recorder = self._recorder
        self._call.__code__ = self._plain_code
        if self.is_inside or not recorder.is_on:
            return function(*args, **kwargs)
        self.is_inside = True
        try:
            began = time.perf_counter_ns()
            result = function(*args, **kwargs)
            if source is not None:
                recorder.guarded(self._end_sized_call, source, began, args, kwargs)
            return result
        finally:
            self.is_inside = False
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
        is_armed = not self.is_inside and self._recorder.wants(Priority.CALL)
        self._call.__code__ = _armed_call.__code__ if is_armed else self._plain_code

    def _source_of_module(self, module: Any) -> Source | None:
        key = id(module)
        if key in self._of_modules:
            return self._of_modules[key]
        if "_orig_mod" in module._modules:  # It is the same model when it is compiled.
            source = self._source_of_module(module._modules["_orig_mod"])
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

    def run_compiled(self, compiled: Function, function: Any, args: Any, kwargs: Any) -> Any:
        source = self._recorder.guarded(self._source_of_function, function)
        return self.run(source, compiled, args, kwargs)

    def _watch_compile(self, original: Function) -> Function:
        def compile_watched(*args: Any, **kwargs: Any) -> Any:
            compiled = original(*args, **kwargs)
            model = args[0] if args else kwargs.get("model")
            is_function = model is not None and type(compiled) is type(compile_watched)
            if is_compiling() or not is_function or compiled is model:
                return compiled

            return _watched_function(compiled, model)

        return compile_watched


def _watched_function(compiled: Function, function: Any) -> Function:
    """The wrapper holds nothing of the hook, so that it can be pickled, and loaded without it."""

    @functools.wraps(compiled)
    def call(*args: Any, **kwargs: Any) -> Any:
        calls = None if is_compiling() else getattr(torch, "_laptime_calls", None)
        if calls is None or calls.is_inside:
            return compiled(*args, **kwargs)
        return calls.run_compiled(compiled, function, args, kwargs)

    # Dynamo sees through a compiled function only if this says that its attributes are its own.
    vars(call)["_torchdynamo_wrapper_id"] = id(call)
    return call


def _new_source_of_module(module: Any) -> Source | None:
    """A module with no weights, such as a loss or an image's transform, is no model."""
    tensors = [*module.parameters(), *module.buffers()]
    weight = sum(tensor.numel() for tensor in tensors if not torch.nn.parameter.is_lazy(tensor))
    if not tensors and not isinstance(module, torch.jit.ScriptModule):
        return None
    return Source(Priority.CALL, f"calls of {type(module).__name__}", TorchClock, max(weight, 1))
