"""Watches the outermost calls of what `jax.jit` and `jax.pmap` return."""

from __future__ import annotations

import functools
import operator
import time
import types
from typing import Any

import jax

from .jax_framework import Jax
from .patches import Function, call_before, wrap
from .recorder import Recorder
from .sources import Priority, Source
from .timer import Call, Clock, Moment


def _arrays_in(tree: Any) -> list[Any]:
    return [leaf for leaf in jax.tree_util.tree_leaves(tree) if isinstance(leaf, jax.Array)]


def _one_array(result: Any) -> Any:
    """A program's results are ready together. The last is often the loss, and so cheap to find."""
    if type(result) is tuple:
        for part in reversed(result):
            if arrays := _arrays_in(part):
                return arrays[-1]
    arrays = _arrays_in(result)
    return arrays[-1] if arrays else None


class JaxClock(Clock):
    """JAX has no events. Each step waits for the one before it, so the device stays busy."""

    def __init__(self) -> None:
        super().__init__(Jax())
        self._earlier: Any = None  # a result of the step before
        self._copy: Function | None = None  # set once a result has been donated to a later call

    def now(self, result: Any = None) -> Moment:
        earlier, array = self._earlier, _one_array(result)
        if self._copy is None and earlier is not None and earlier.is_deleted():
            self._copy = jax.jit(jax.numpy.copy)
        if self._copy is not None and array is not None:
            array = self._copy(min(_arrays_in(result), key=lambda each: int(each.size)))
        self._earlier = array
        if earlier is not None and not earlier.is_deleted():
            earlier.block_until_ready()
        return super().now()

    def wait(self, result: Any = None) -> None:
        for array in (self._earlier, _one_array(result)):
            if array is not None and not array.is_deleted():
                array.block_until_ready()
        self._earlier = None

    def end_traced_step(self, result: Any) -> None:
        """A trace of the CPU cannot tell which step launched a piece of work."""
        if self.framework.device_name() is None:
            self.wait(result)


class _Calls:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._is_inside = False
        self._sources: dict[object, Source] = {}

    def run(self, key: object, name: str, function: Function, args: Any, kwargs: Any) -> Any:
        if self._is_inside or not self._recorder.wants(Priority.CALL):
            return function(*args, **kwargs)
        self._is_inside = True
        try:
            began = time.perf_counter_ns()
            result = function(*args, **kwargs)
            self._recorder.guarded(self._end_call, key, name, began, (args, kwargs), result)
            return result
        finally:
            self._is_inside = False

    def _end_call(self, key: object, name: str, began: int, inputs: Any, result: Any) -> None:
        if isinstance(_one_array(result), jax.core.Tracer):  # It was only traced, as by `grad`.
            return
        source = self._sources.get(key)
        if source is None:
            weight = sum(int(array.size) for array in _arrays_in((inputs, result)))
            source = self._sources[key] = Source(Priority.CALL, name, JaxClock, weight)
        self._recorder.end_call(source, began, Call(), result)


class _WatchedFunction:
    """Stands in for a jitted function, which is a native object that no hook can enter."""

    def __init__(self, calls: _Calls, jitted: Function, function: Function) -> None:
        functools.update_wrapper(self, jitted, updated=())
        self.__wrapped__ = getattr(jitted, "__wrapped__", function)
        while isinstance(function, functools.partial):
            function = function.func
        name = getattr(function, "__name__", type(function).__name__)
        # A program may jit the same function anew for each step.
        key = name, getattr(function, "__code__", None)
        self._laptime_jitted = jitted
        self._laptime_run = functools.partial(calls.run, key, f"calls of jitted {name}", jitted)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._laptime_run(args, kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._laptime_jitted, name)

    def __repr__(self) -> str:
        return repr(self._laptime_jitted)

    def __reduce__(self) -> tuple[Any, ...]:
        """What is pickled must load without laptime."""
        return operator.getitem, ((self._laptime_jitted,), 0)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._laptime_jitted)

    def lower(self, /, *args: Any, **kwargs: Any) -> Any:
        """This and `trace` are what `jax.stages.Wrapped` asks for."""
        return self.__getattr__("lower")(*args, **kwargs)

    def trace(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__getattr__("trace")(*args, **kwargs)


def watch_jax(recorder: Recorder) -> None:
    calls = _Calls(recorder)

    def watch_transformation(original: Function) -> Function:
        def transform(*args: Any, **kwargs: Any) -> Any:
            jitted = original(*args, **kwargs)
            function = args[0] if args else kwargs.get("fun")
            if function is None:  # It was given only options, as a decorator.
                return functools.partial(transform, **kwargs)
            return recorder.guarded(_WatchedFunction, calls, jitted, function) or jitted

        return transform

    def watch_compiled(original: Function) -> Function:
        def call(*args: Any, **kwargs: Any) -> Any:
            return calls.run(id(args[0]), "calls of a compiled function", original, args, kwargs)

        return call

    for name in ("start_trace", "trace", "start_server"):
        call_before(jax.profiler, name, recorder.note_profiler)
    wrap(jax, "jit", watch_transformation)
    wrap(jax, "pmap", watch_transformation)
    wrap(jax.stages.Compiled, "__call__", watch_compiled)
