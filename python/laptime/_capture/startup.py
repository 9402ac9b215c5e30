"""Waits for the program's own imports.

A program sets variables such as CUDA_VISIBLE_DEVICES before it imports its framework, and may have
modules with the names of standard ones. So until then, the hook imports next to nothing.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_WATCHED = ("torch", "jax", "laptime")


class _ImportWatcher:
    """A finder that leaves the finding to the others, and acts once a module has run."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _WATCHED:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if spec.origin is not None and hasattr(spec.loader, "exec_module"):
                    self._follow(spec.loader, name)
                return spec
        return None

    def _follow(self, loader: Any, name: str) -> None:
        execute = loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name and vars(loader).pop("exec_module", None):
                self._attach(name)

        loader.exec_module = exec_module

    def _attach(self, name: str) -> None:
        try:
            from .attach import attach

            attach(name, self._folder)
        except Exception as error:
            _report(error, self._folder)


def _report(error: Exception, folder: str) -> None:
    try:
        from .outbox import Outbox
    except Exception:
        return  # The program has removed the record, and the hook with it.
    Outbox(folder).note_failure(error)


def install(folder: str) -> None:
    """`folder` holds this package, its settings, and the results of all processes."""
    sys.meta_path.insert(0, _ImportWatcher(folder))
