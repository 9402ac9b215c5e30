"""The operators that this process has registered."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from laptime import _core
from laptime._errors import Error
from laptime.operators._operation import Operation, check_name, keywords_for, point_of
from laptime.operators._runners import RUNNERS, Runner

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Operator:
    name: str
    of: str | Operation
    function: Callable[..., Any]
    framework: str
    tolerance: float | None

    @property
    def operation_name(self) -> str:
        if isinstance(self.of, str):
            return self.of
        return self.of.name

    def bind(
        self,
        setting: _core.Setting,
        inputs: list[_core.Array],
        outputs: list[_core.Array],
        numbers: dict[str, float],
    ) -> Runner:
        """Prepares the function for one row's arrays. The native module calls this."""
        keywords = keywords_for(self.function, {**numbers, **point_of(setting)}, len(inputs))
        return RUNNERS[self.framework](partial(self.function, **keywords), setting, inputs, outputs)


registered: dict[str, Operator] = {}


def operator(
    name: str, *, of: str | Operation, framework: str = "torch", tolerance: float | None = None
) -> Callable[[Function], Function]:
    """Registers a function as a workload of `bench`. It replaces any earlier one of that name.

    `of` is a built-in operation, such as "logp", or an `Operation`. The function gets the inputs as
    arrays of `framework` (torch, triton, jax or numpy), and as keywords the axes that it names. It
    returns the outputs. `tolerance` takes the place of the operation's limit on the error.
    """
    built_in = _core.built_in_names()
    taken = {
        "all",
        *built_in,
        *(workload for workloads in built_in.values() for workload in workloads),
    }
    new_names = [name]
    if not isinstance(of, str):
        new_names.append(of.name)
    for new in new_names:
        if check_name(new).lower().replace("_", "-") in taken:
            raise Error(f"the name {new!r} is a built-in one; choose another")
    if isinstance(of, str) and of not in built_in:
        raise Error(f"there is no operation {of!r}; there are {', '.join(built_in)}")
    if framework not in RUNNERS:
        raise Error(f"the framework {framework!r} is not one of {', '.join(RUNNERS)}")
    if tolerance is not None and not tolerance >= 0:
        raise Error(f"the tolerance {tolerance} is not a number from 0 up")
    if framework == "jax":
        # Otherwise JAX would take most of the GPU, and leave no room for the inputs.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

    def register(function: Function) -> Function:
        registered[name] = Operator(name, of, function, framework, tolerance)
        return function

    return register
