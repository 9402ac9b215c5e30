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

_MAX_BYTES_OF_SIGACTION = 512
_libc = ctypes.CDLL(None)


def is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _set_handler(number: int, handler: Handler) -> None:
    """Keeps the system's action for the signal, which native code may have set."""
    action = ctypes.create_string_buffer(_MAX_BYTES_OF_SIGACTION)
    _libc.sigaction(number, None, action)
    signal.signal(number, handler)
    _libc.sigaction(number, action, None)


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
                _set_handler(number, hold)
            yield
        finally:
            is_holding = False
            for number, handler in handlers.items():
                _set_handler(number, handler)
