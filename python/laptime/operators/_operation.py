"""An operation that a user defines: its seeded inputs, its reference, and its cost."""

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

# The default limits on the error against the fp64 reference. They allow for summed rounding.
_TOLERANCES = {"fp32": 1e-4, "fp16": 4e-3, "bf16": 3e-2}
_ELEMENT_BYTES = {"fp32": 4, "fp16": 2, "bf16": 2, "int64": 8, "uint8": 1}
# Arrays travel to the device as fp64, which holds integers exactly up to this.
_MAX_EXACT_INTEGER = 2**53


def check_name(name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.-]*", name):
        raise Error(f"{name!r} is no name: use letters, digits, '_', '.' and '-'")
    return name


def comma_separated(values: object) -> str:
    """Returns one value, or a list of them, as the command line takes it."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return str(values).removeprefix("torch.")
    items = list(values)
    if any(isinstance(item, Iterable) and not isinstance(item, str) for item in items):
        raise Error(f"{values!r} is not a list of numbers or words; give each part an axis")
    return ",".join(map(comma_separated, items))


def point_of(setting: _core.Setting) -> dict[str, Any]:
    """Returns the value of each axis."""
    constants = {"True": True, "False": False, "None": None}
    return {axis: constants.get(value, value) for axis, value in json.loads(setting.point).items()}


def as_tuple(arrays: Any) -> tuple[Any, ...]:
    if isinstance(arrays, tuple | list):
        return tuple(arrays)
    return (arrays,)


def keywords_for(
    function: Callable[..., Any], values: Mapping[str, Any], arrays: int
) -> dict[str, Any]:
    """Returns the `values` that the function takes as keywords after its `arrays`."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:  # a function in C
        return {}
    wanted = set(parameters)
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        wanted.update(values)
    wanted -= set(list(parameters)[:arrays])
    return {name: value for name, value in values.items() if name in wanted}


def _stored_type(array: Any, float_type: str) -> str:
    """Returns the type that a NumPy array gets on the device."""
    return {"f": float_type, "b": "uint8"}.get(array.dtype.kind, "int64")


def _to_fp64(array: Any) -> Any:
    import numpy as np

    wide = np.array(array.real, dtype=np.float64, order="C")
    is_too_large = array.dtype.kind in "iu" and (abs(wide) > _MAX_EXACT_INTEGER).any()
    if array.dtype.kind == "c" or is_too_large:
        raise Error("arrays cannot be complex, or hold integers over 2^53")
    return wide


def _as_stored(given: Any, stored: _core.Array) -> Any:
    """Returns the values that the device holds for the input `given`, for the reference to use."""
    if given.dtype.kind == "f":
        return stored.in_fp64()
    return given.astype(stored.dtype)


@dataclass
class _Problem:
    """An operation at one point of its axes. The native module reads these fields by name."""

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
        self._lists()  # raises for an axis whose values cannot be listed

    def _lists(self) -> list[tuple[str, str]]:
        """Returns each axis with its values, for the native module."""
        return [
            (name, comma_separated(values))
            for name, values in {"dtype": "fp32", **self.axes}.items()
        ]

    def _pose(self, setting: _core.Setting) -> _Problem:
        """Makes the inputs and the expected outputs at one point, for the native module."""
        import numpy as np

        point = point_of(setting)
        dtype: str = point["dtype"]

        def call(function: Callable[..., Any], *arguments: Any) -> Any:
            return function(*arguments, **keywords_for(function, point, len(arguments)))

        def count(amount: Amount) -> float | None:
            return None if amount is None else float(call(amount))

        random = np.random.default_rng(setting.seed)
        given = [np.asarray(array) for array in as_tuple(call(self.inputs, random))]
        inputs = [setting.upload(_to_fp64(array), _stored_type(array, dtype)) for array in given]
        rounded = [_as_stored(array, stored) for array, stored in zip(given, inputs, strict=True)]
        expected = [np.asarray(array) for array in as_tuple(call(self.reference, *rounded))]
        moved_bytes = count(self.bytes)
        if moved_bytes is None:
            moved_bytes = sum(
                array.size * _ELEMENT_BYTES[_stored_type(array, dtype)]
                for array in given + expected
            )
        return _Problem(
            inputs=inputs,
            expected=[_to_fp64(array) for array in expected],
            exact=[array.dtype.kind != "f" for array in expected],
            tolerance=_TOLERANCES[dtype],
            tokens=count(self.tokens),
            flops=count(self.flops),
            bytes=moved_bytes,
        )
