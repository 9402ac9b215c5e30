"""Reads files in other processes, or on other machines."""

from collections.abc import Callable
from concurrent.futures import Executor
from functools import partial
from typing import Literal

from laptime import _core
from laptime._errors import Error

ExecutorLike = Executor | Literal["ray"]
Mapper = Callable[[list[bytes]], list[bytes]]

# Ray runs a task again if its worker or its node dies. That is safe, because a task only reads.
_MAX_RAY_RETRIES = 5


def read_task(task: bytes) -> bytes:
    """Runs on a worker. It wraps the native function, which cannot be pickled."""
    return _core.read_task(task)


def _map_on_executor(executor: Executor, tasks: list[bytes]) -> list[bytes]:
    futures = [executor.submit(read_task, task) for task in tasks]
    try:
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


def _map_on_ray(tasks: list[bytes]) -> list[bytes]:
    try:
        import ray
    except ImportError as error:
        raise Error("executor='ray' needs Ray: pip install ray") from error
    remote = ray.remote(max_retries=_MAX_RAY_RETRIES, scheduling_strategy="SPREAD")(read_task)
    pending = [remote.remote(task) for task in tasks]
    try:
        return list(ray.get(pending))
    except BaseException as error:
        for reference in pending:
            ray.cancel(reference)
        # Ray wraps a worker's exception in one of its own.
        if isinstance(cause := getattr(error, "cause", None), Error):
            raise cause from None
        raise


def mapper_for(executor: ExecutorLike | None) -> Mapper | None:
    """Returns the function that runs tasks on `executor`, which may also be the module `ray`."""
    if executor is None:
        return None
    if "ray" in (executor, getattr(executor, "__name__", None)):
        return _map_on_ray
    if isinstance(executor, str) or not hasattr(executor, "submit"):
        raise TypeError(f"executor is a concurrent.futures executor or 'ray', not {executor!r}")
    return partial(_map_on_executor, executor)
