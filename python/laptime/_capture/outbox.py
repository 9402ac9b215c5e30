"""One process's folder of results. laptime chooses among these, and moves files into the record."""

from __future__ import annotations

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from .signals import holding_signals


class Outbox:
    """Nothing is written for a process that has nothing to say, such as a loader's worker."""

    def __init__(self, hook_folder: str) -> None:
        self.folder = Path(hook_folder, "processes", f"{os.uname().nodename}-{os.getpid()}")
        self.profile = self.folder / "profile"  # Its files go to the record's folder of that name.
        self._warnings: dict[str, str] = {}
        self._steps: dict[str, object] | None = None

    def begin_steps(self, rank: int, priority: int, name: str) -> None:
        """Drops any earlier steps and traces."""
        self.drop_steps()
        self._warnings.pop("no-steps", None)
        self.profile.mkdir(parents=True)
        self._steps = {"rank": rank, "priority": priority, "name": name, "done": False}
        self._write()

    def drop_steps(self) -> None:
        if self._steps is None:
            return
        self._steps = None
        self._warnings.pop("no-trace", None)
        with holding_signals():
            shutil.rmtree(self.profile, ignore_errors=True)
        self._write()

    def note_done(self) -> None:
        """Tells laptime that this process has measured all that --steps asks for."""
        assert self._steps is not None
        self._steps["done"] = True
        self._write()

    def warn(self, code: str, message: str) -> None:
        if code not in self._warnings:
            self._warnings[code] = message
            self._write()

    def note_failure(self, error: Exception) -> None:
        self.warn("hook-failed", f"the hook stopped at an error: {type(error).__name__}: {error}")

    def _write(self) -> None:
        with holding_signals(), suppress(OSError):  # There is nowhere else to report it.
            self.folder.mkdir(parents=True, exist_ok=True)
            partial = self.folder / "status.partial"
            partial.write_text(json.dumps({"steps": self._steps, "warnings": self._warnings}))
            partial.replace(self.folder / "status.json")
