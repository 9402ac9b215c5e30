"""A user's own piece of mathematics: its seeded inputs, its reference, and its cost."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from laptime import _core
from laptime._errors import Error

Amount = Callable[..., float] | None

_TOLERANCES = {"fp32": 1e-4, "fp16": 4e-3, "bf16": 3e-2}


def check_name(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.-]*", name):
        raise Error(f"{name!r} is no name: use letters, digits, '_', '.' and '-'")
    return name


def as_list(values: object) -> str:
    """As the command line takes it."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return str(values).removeprefix("torch.")
    items = list(values)
    if any(isinstance(item, Iterable) and not isinstance(item, str) for item in items):
        raise Error(f"{values!r} is not a list of numbers or words; give each part an axis")
    return ",".join(map(as_list, items))


def point_of(setting: _core.Setting) -> dict[str, Any]:
    """The value of each axis."""
    constants = {"True": True, "False": False, "None": None}
    return {axis: constants.get(value, value) for axis, value in json.loads(setting.point).items()}


def as_tuple(arrays: Any) -> tuple[Any, ...]:
    return tuple(arrays) if isinstance(arrays, tuple | list) else (arrays,)


def wanted_by(
    function: Callable[..., Any], values: Mapping[str, Any], arrays: int
) -> dict[str, Any]:
    """Those of the keywords that the function takes after its arrays."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # a function in C
        return {}
    takes_all = any(one.kind is one.VAR_KEYWORD for one in parameters.values())
    wanted = set(values if takes_all else parameters) - set(list(parameters)[:arrays])
    return {name: value for name, value in values.items() if name in wanted}


@dataclass
class _Posed:
    inputs: list[_core.Array]
    expected: list[Any]
    exact: list[bool]
    tolerance: float
    tokens: float | None
    flops: float | None
    bytes: float | None


@dataclass(frozen=True)
class Operation:
    """What several operators compute. Each function gets, as keywords, the axes that it names.

    `inputs(rng)` gives NumPy arrays, from a seeded generator. Floats are rounded to the axis
    `dtype`, which is fp32 unless `axes` has it. `reference(*inputs)` gets those in fp64, and gives
    the outputs. `flops`, `bytes` and `tokens` count one call; the bytes are by default those of the
    inputs and outputs.
    """

    name: str
    inputs: Callable[..., Any]
    reference: Callable[..., Any]
    axes: Mapping[str, object] = field(default_factory=dict)
    flops: Amount = None
    bytes: Amount = None
    tokens: Amount = None

    def __post_init__(self) -> None:
        for name in (self.name, *self.axes):
            check_name(name)
        self._lists()

    def _lists(self) -> list[tuple[str, str]]:
        return [(name, as_list(values)) for name, values in {"dtype": "fp32", **self.axes}.items()]

    def _pose(self, setting: _core.Setting) -> _Posed:
        import numpy as np

        point = point_of(setting)
        dtype: str = point["dtype"]

        def call(function: Callable[..., Any], *arguments: Any) -> Any:
            return function(*arguments, **wanted_by(function, point, len(arguments)))

        def count(amount: Amount) -> float | None:
            return None if amount is None else float(call(amount))

        def stored_as(array: Any) -> str:
            return {"f": dtype, "b": "uint8"}.get(array.dtype.kind, "int64")

        def least_bytes(arrays: list[Any]) -> int:
            sizes = {"fp32": 4, "int64": 8, "uint8": 1}
            return sum(array.size * sizes.get(stored_as(array), 2) for array in arrays)

        def in_fp64(array: Any) -> Any:
            wide = np.array(array.real, dtype=np.float64, order="C")
            if array.dtype.kind == "c" or (array.dtype.kind in "iu" and (abs(wide) > 2**53).any()):
                raise Error("arrays cannot be complex, or hold integers over 2^53")
            return wide

        given = [
            np.asarray(one)
            for one in as_tuple(call(self.inputs, np.random.default_rng(setting.seed)))
        ]
        inputs = [setting.upload(in_fp64(array), stored_as(array)) for array in given]
        rounded = [
            stored.in_fp64() if array.dtype.kind == "f" else array.astype(stored.dtype)
            for array, stored in zip(given, inputs, strict=True)
        ]
        expected = [np.asarray(one) for one in as_tuple(call(self.reference, *rounded))]
        moved = count(self.bytes) if self.bytes else least_bytes(given + expected)
        return _Posed(
            inputs,
            [in_fp64(one) for one in expected],
            [one.dtype.kind != "f" for one in expected],
            _TOLERANCES[dtype],
            count(self.tokens),
            count(self.flops),
            moved,
        )
