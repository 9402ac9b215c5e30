"""Keeps the program's signal handlers out of code that cannot bear what they raise.

Python runs a handler between any two bytecodes of the main thread. JAX's profiler calls Python as
it starts and stops, and an exception there is lost, or hangs the process. Code that ignores an
OSError would lose a TimeoutError too. Blocking a signal is no help, since another thread takes it.
"""

from __future__ import annotations

import ctypes
import inspect
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

Handler = Callable[..., object]

_SIGACTION_BYTES = 256  # more than `struct sigaction` has on any Linux
_libc = ctypes.CDLL(None)


def is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


class Disposition:
    """What a signal did before it was taken over.

    Libraries such as JAX install their handlers behind Python's back, so the C library's view is
    kept too.
    """

    def __init__(self, number: int) -> None:
        self._number = number
        self.handler = signal.getsignal(number)
        self.native = ctypes.create_string_buffer(_SIGACTION_BYTES)
        _libc.sigaction(number, None, self.native)

    def restore(self) -> None:
        self.restore_with(signal.SIG_DFL if self.handler is None else self.handler)

    def restore_with(self, handler: Handler | int) -> None:
        """Python gets this handler, and the C library what it had."""
        signal.signal(self._number, handler)
        _libc.sigaction(self._number, self.native, None)


def _deliver(handler: Handler, number: int) -> None:
    handler(number, inspect.currentframe())


@contextmanager
def holding_signals() -> Iterator[None]:
    """The handlers of signals that come within the block run at its end."""
    numbers = signal.valid_signals() if is_main_thread() else ()
    handlers = {int(each): found for each in numbers if callable(found := signal.getsignal(each))}
    deliveries = ExitStack()
    is_holding = True

    def hold(number: int, _: FrameType | None) -> None:
        if is_holding:
            deliveries.callback(_deliver, handlers[number], number)
        else:  # Not all of the handlers are back.
            _deliver(handlers[number], number)

    with deliveries:
        try:
            for number in handlers:
                Disposition(number).restore_with(hold)
            yield
        finally:
            is_holding = False
            for number, handler in handlers.items():
                Disposition(number).restore_with(handler)
