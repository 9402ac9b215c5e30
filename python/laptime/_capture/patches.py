"""Replaces functions of the program's libraries by wrappers."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def wrap(owner: object, name: str, make_wrapper: Callable[[Function], Function]) -> None:
    """Replaces a function of a module or a class. A version that lacks it is left alone."""
    original = getattr(owner, name, None)
    if original is not None:
        setattr(owner, name, functools.wraps(original)(make_wrapper(original)))


def call_before(owner: object, name: str, action: Callable[[], None]) -> None:
    def make_wrapper(original: Function) -> Function:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            action()
            return original(*args, **kwargs)

        return wrapper

    wrap(owner, name, make_wrapper)
