"""One step of the loop."""

from __future__ import annotations

from types import TracebackType
from typing import TYPE_CHECKING, Any

from laptime._errors import Error

if TYPE_CHECKING:
    from laptime.profiler._session import Session


class Step:
    """What `StepProfiler.step` returns. This base class does nothing, for a disabled profiler."""

    def record(
        self,
        loss: Any = None,
        *,
        tflops: float | None = None,
        tokens: float | None = None,
        **scalars: Any,
    ) -> None:
        """Notes this step's figures: numbers, or tensors, which are read only when it ends.

        Of several numbers it takes the mean. `tflops` and `tokens` are its work on each device, if
        that differs from step to step; they add up over calls. Other figures keep the last value.
        """

    def __enter__(self) -> Step:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        pass


class TimedStep(Step):
    """A step of an enabled profiler."""

    def __init__(self, session: Session, number: int | None) -> None:
        self._session = session
        self._number = number
        self._values: dict[str, Any] | None = None

    def record(
        self,
        loss: Any = None,
        *,
        tflops: float | None = None,
        tokens: float | None = None,
        **scalars: Any,
    ) -> None:
        if self._values is None:
            raise Error("record() belongs inside the step's `with` block")
        for name, work in ("tflops", tflops), ("tokens", tokens):
            if work is not None:
                self._values[name] = self._values.get(name, 0) + work
        given = {"loss": loss, **scalars}
        self._values.update({name: value for name, value in given.items() if value is not None})

    def __enter__(self) -> Step:
        self._session.begin_step(self._number)
        self._values = {}
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        values, self._values = self._values or {}, None
        if kind is None:
            self._session.end_step(values)
        else:
            self._session.abandon_step(kind)
