"""Lets the ranks of a job trace the same steps.

A rank that stops to write its trace holds up the others, which must not count that as a step. The
hook cannot use the job's collectives without disturbing them, so ranks on one host agree through
files. Across hosts, files arrive too late, and the steps to trace are fixed beforehand.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path

from .framework import RankInfo

# A proposal is for this many steps ahead, so that each rank reads it in time.
_STEPS_OF_NOTICE = 2


class Ranks:
    def __init__(self, hook_folder: Path, rank_info: RankInfo, loop_name: str) -> None:
        self.is_alone = rank_info.world_size == 1
        self.notice = 0 if self.is_alone else _STEPS_OF_NOTICE
        self._rank_info = rank_info
        self._folder = hook_folder / "ranks"
        self._loop_name = loop_name
        self._prefix: str | None = None  # of the files of this job's decisions
        if not self.is_alone:
            self._folder.mkdir(exist_ok=True)
            (self._folder / str(rank_info.rank)).write_text(f"{os.uname().nodename} {os.getpid()}")

    def meet(self) -> bool:
        """Returns whether they can agree. Call it once each rank must have run a step."""
        if self.is_alone:
            return True
        try:
            ranks = range(self._rank_info.world_size)
            places = [(self._folder / str(rank)).read_text().rpartition(" ") for rank in ranks]
        except FileNotFoundError:
            return False
        if any(host != os.uname().nodename for host, _, _ in places):
            return False
        self._prefix = f"{self._folder}/{places[0][2]}-{self._loop_name}"
        return True

    def agree(self, topic: str, proposal: list[int] | None) -> list[int] | None:
        """Returns the first proposal that any rank has made on the topic, if there is one yet."""
        if self._prefix is None:
            return proposal
        name = f"{self._prefix}-{topic}"
        if proposal is not None:
            with suppress(FileExistsError):  # A link is made whole, or not at all.
                os.symlink(json.dumps(proposal), name)  # noqa: PTH211
        if not os.path.lexists(name):
            return None
        agreed: list[int] = json.loads(os.readlink(name))  # noqa: PTH115
        return agreed
