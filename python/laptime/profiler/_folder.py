"""Where a run's files go: a local folder, or a URL that is reached through fsspec."""

import re
import shutil
import tempfile
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from laptime._capture.framework import RankInfo
from laptime._errors import Error
from laptime.profiler._messages import print_message

# The name is hidden, so that laptime does not take the files there for part of the run.
_PREVIOUS = ".previous"
_RANK_FILE = re.compile(r"(trace|steps)_rank(?P<rank>\d+)\.(json\.gz|xplane\.pb|jsonl)")
# This marks the profiler's event files, because a trainer's own may lie beside them.
EVENTS_SUFFIX = ".laptime"


def _is_replaced_by(name: str, rank_info: RankInfo) -> bool:
    """Each rank clears its own files, and rank 0 also those of ranks that no longer exist."""
    found = _RANK_FILE.fullmatch(name)
    if not found:
        return False
    rank = int(found["rank"])
    return rank == rank_info.rank or (rank_info.rank == 0 and rank >= rank_info.world_size)


class Folder(ABC):
    """Files are written under `local`, and then published."""

    local: Path

    def __init__(self, name: str) -> None:
        self.name = name.rstrip("/") or "/"

    def move_earlier_run(self, rank_info: RankInfo, resumes: bool) -> None:
        """Sets aside an earlier run's files of this rank, and of ranks that no longer exist.

        TensorBoard draws a run that `resumes` as one line, so its events stay.
        """
        aside = f"{_PREVIOUS}/{time.strftime('%Y%m%d-%H%M%S')}-{time.time_ns() % 10**9:09}"
        try:
            earlier = [name for name in self._list("") if _is_replaced_by(name, rank_info)]
            if rank_info.rank == 0 and not resumes:
                events = self._list("tensorboard")
                earlier += [
                    f"tensorboard/{name}" for name in events if name.endswith(EVENTS_SUFFIX)
                ]
            for name in earlier:
                self._move(name, f"{aside}/{name}")
        except Exception as error:  # each file system has its own exceptions
            print_message(f"{self.name}: an earlier run's files may be mixed in: {error}")
            return
        if earlier and rank_info.rank == 0:
            print_message(f"moved an earlier run's files to {self.name}/{aside}/")

    @abstractmethod
    def publish(self, path: Path) -> bool:
        """Copies a file under `local` to the folder. A failure is printed, and gives False."""

    @abstractmethod
    def release(self) -> None:
        """Removes temporary files. Call it after everything has been published."""

    @abstractmethod
    def _list(self, folder: str) -> list[str]: ...

    @abstractmethod
    def _move(self, name: str, target: str) -> None: ...


class LocalFolder(Folder):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.local = Path(name).expanduser().absolute()
        try:
            self.local.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.local).close()
        except OSError as error:
            raise Error(f"{name}: cannot be written: {error.strerror}") from None

    def publish(self, path: Path) -> bool:
        return True

    def release(self) -> None:
        """A local folder has no temporary files."""

    def _list(self, folder: str) -> list[str]:
        return [path.name for path in (self.local / folder).glob("*")]

    def _move(self, name: str, target: str) -> None:
        (self.local / target).parent.mkdir(parents=True, exist_ok=True)
        (self.local / name).rename(self.local / target)


class RemoteFolder(Folder):
    """Object stores cannot append, so files are kept in a temporary folder and copied whole."""

    def __init__(self, url: str) -> None:
        super().__init__(url)
        try:
            import fsspec
        except ImportError as error:
            raise Error(f"{url}: a URL needs fsspec: pip install fsspec") from error
        try:
            store, root = fsspec.core.url_to_fs(url)
        except (ImportError, ValueError) as error:
            raise Error(f"{url}: {error}") from error
        self._store: Any = store
        self._root = str(root).rstrip("/")
        self._unpublished: set[Path] = set()
        self.local = Path(tempfile.mkdtemp(prefix="laptime-"))

    def publish(self, path: Path) -> bool:
        try:
            # A copy is uploaded, because a log keeps growing and stores check the size.
            with tempfile.TemporaryDirectory(dir=self.local) as snapshot_folder:
                copy = shutil.copy(path, snapshot_folder)
                self._store.put_file(
                    copy, self._make_target(path.relative_to(self.local).as_posix())
                )
        except Exception as error:
            if path not in self._unpublished:
                print_message(
                    f"{self.name}: cannot be written: {error}; the file is kept as {path}"
                )
            self._unpublished.add(path)
        else:
            self._unpublished.discard(path)
        return path not in self._unpublished

    def release(self) -> None:
        if not self._unpublished:
            shutil.rmtree(self.local, ignore_errors=True)

    def _make_target(self, name: str) -> str:
        target = f"{self._root}/{name}"
        self._store.makedirs(target.rpartition("/")[0], exist_ok=True)
        return target

    def _list(self, folder: str) -> list[str]:
        self._store.invalidate_cache()
        root = f"{self._root}/{folder}".rstrip("/")
        paths = self._store.ls(root, detail=False) if self._store.exists(root) else []
        return [path.rpartition("/")[2] for path in paths]

    def _move(self, name: str, target: str) -> None:
        self._store.mv(f"{self._root}/{name}", self._make_target(target))


def open_folder(name: str) -> Folder:
    """Raises if it is already clear that the folder cannot be written."""
    if "://" in name:
        return RemoteFolder(name)
    return LocalFolder(name)
