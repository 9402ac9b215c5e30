"""Calls a user's function on the device's own arrays, in each framework's way."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

from laptime import _core
from laptime._errors import Error
from laptime.operators._completion import MemoryRange, check_finished, is_lazy, wait_for
from laptime.operators._operation import as_tuple
from laptime.operators._streams import may_escape_events

_OUT_OF_MEMORY_TEXTS = (
    "OutOfMemory",
    "out of memory",
    "RESOURCE_EXHAUSTED",
    "can't allocate memory",
)


def status_of(error: BaseException) -> tuple[str, str]:
    """Returns the status and the note of a row whose operator raised `error`."""
    note = str(error).strip().partition("\n")[0].encode(errors="replace").decode()
    if not isinstance(error, Error):
        note = f"{type(error).__name__}: {note}".removesuffix(": ")
    if isinstance(error, ImportError | NotImplementedError):
        return "blocked", note
    # Frameworks often raise a plain RuntimeError for this, so only the text can tell.
    if isinstance(error, MemoryError) or any(text in note for text in _OUT_OF_MEMORY_TEXTS):
        return "oom", note
    return "fail", note


def _shape_fits(shape: list[int], expected: list[int]) -> bool:
    """Dimensions of size 1 do not matter, and a flat result need only have the right size."""
    if len(shape) <= 1:
        return math.prod(shape) == math.prod(expected)
    return [size for size in shape if size != 1] == [size for size in expected if size != 1]


class Runner:
    """Runs an operator for one row of results. This base class is for NumPy."""

    by_host = False  # whether the host's clock must time it, because device events cannot

    def __init__(
        self,
        function: Callable[..., Any],
        setting: _core.Setting,
        inputs: list[_core.Array],
        outputs: list[_core.Array],
    ) -> None:
        self._function = function
        self._setting = setting
        self._outputs = outputs
        self._lazy: list[bool] = []  # whether each result is lazy; empty if none is
        self._result: Any = None
        self.method = self._prepare(setting, inputs)

    def _prepare(self, setting: _core.Setting, inputs: list[_core.Array]) -> str:
        """Wraps the inputs as the framework's arrays, and returns its name and version."""
        import numpy as np

        if not setting.on_cpu or any(array.dtype == "bf16" for array in inputs):
            raise NotImplementedError("NumPy needs the CPU, and has no bf16")
        self._inputs = [array.numpy() for array in inputs]
        return f"NumPy {np.__version__}"

    def _store(self, result: Any, output: _core.Array) -> None:
        import numpy as np

        output.assign(np.array(result, dtype=np.float64, order="C"))

    def launch(self) -> None:
        self._result = None  # or two results would be alive at once
        self._result = self._function(*self._inputs)
        if self._lazy:
            self._wait_for_lazy_results()

    def _results(self) -> tuple[Any, ...]:
        if self._result is None:
            return ()
        return as_tuple(self._result)

    def _is_lazy(self, result: Any) -> bool:
        return is_lazy(result)

    def _wait_for_lazy_results(self) -> None:
        pairs = zip(self._results(), self._lazy, strict=True)
        self._result = tuple(wait_for(result) if lazy else result for result, lazy in pairs)

    def _memory_of(self, array: Any) -> MemoryRange | None:
        import numpy as np

        if not isinstance(array, np.ndarray) or array.size == 0 or array.dtype.hasobject:
            return None
        address, is_read_only = array.__array_interface__["data"]
        return MemoryRange.of(array, address, array.strides, array.itemsize, not is_read_only)

    def _memory_ranges(self, arrays: Iterable[Any]) -> list[MemoryRange]:
        return [memory for memory in map(self._memory_of, arrays) if memory]

    def check_finished(self, is_right: bool) -> None:
        """Raises if the operator leaves its results to another thread. Call it after `collect`."""
        check_finished(
            self._setting,
            self.launch,
            lambda: self._memory_ranges(self._results()),
            self._memory_ranges(self._inputs),
            is_right,
        )

    def may_escape_events(self) -> bool:
        """Whether the operator may have GPU work that the default stream does not enclose."""
        return False

    def collect(self) -> None:
        """Copies the results of the last call into the outputs, to be checked."""
        lazy = [self._is_lazy(result) for result in self._results()]
        if any(lazy) and not self._lazy:
            self._lazy = lazy  # from now on, waiting is part of each call
            self._wait_for_lazy_results()
        results = self._results()
        if len(results) != len(self._outputs):
            raise Error(
                f"it returned {len(results)} arrays, and the operation has {len(self._outputs)}"
            )
        for result, output in zip(results, self._outputs, strict=True):
            shape = list(getattr(result, "shape", ()))
            if not _shape_fits(shape, output.shape):
                raise Error(f"it returned the shape {shape} where {output.shape} was due")
            self._store(result, output)

    def own_bytes(self) -> float | None:
        """Returns the peak memory of one call, including its results, if that is known."""
        return None


class TorchRunner(Runner):
    """Runs PyTorch, and also Triton, whose kernels take PyTorch's tensors."""

    _clean_up: Callable[[], None] | None = None

    def _prepare(self, setting: _core.Setting, inputs: list[_core.Array]) -> str:
        import torch

        self._on_cpu = setting.on_cpu
        if self._on_cpu:
            before = torch.get_num_threads()
            if before != setting.threads:
                torch.set_num_threads(setting.threads)
                self._clean_up = lambda: torch.set_num_threads(before)
        elif torch.cuda.is_available():
            self._clean_up = torch.cuda.empty_cache  # or the next row's inputs might not fit
        else:
            raise NotImplementedError("this PyTorch cannot use the GPU")
        self._inputs = [array.torch() for array in inputs]
        return f"PyTorch {torch.__version__}"

    def _store(self, result: Any, output: _core.Array) -> None:
        import torch

        if math.prod(output.shape) == 0:
            return
        source, target = torch.as_tensor(result).detach(), output.torch()
        if source.device.type != "cpu" and source.device != target.device:
            raise Error(
                f"its result is on {source.device}, and only work on {target.device} is timed"
            )
        target.copy_(source.reshape(output.shape))

    def _memory_of(self, array: Any) -> MemoryRange | None:
        import torch

        # A subclass may have no memory of its own.
        if type(array) is not torch.Tensor or array.layout != torch.strided:
            return super()._memory_of(array)
        if array.numel() == 0 or array.data_ptr() == 0:
            return None
        size = array.element_size()
        strides = [stride * size for stride in array.stride()]
        is_own = array.untyped_storage().resizable()  # borrowed memory may be read-only
        return MemoryRange.of(array, array.data_ptr(), strides, size, is_own)

    def may_escape_events(self) -> bool:
        return may_escape_events(self.launch)

    def own_bytes(self) -> float | None:
        import torch

        if self._on_cpu:
            return None
        self._result = None
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        self.launch()
        return float(torch.cuda.max_memory_allocated() - before)

    def __del__(self) -> None:
        self._result = None
        if self._clean_up:
            self._clean_up()


class JaxRunner(Runner):
    """JAX has queues of its own, so the host times each call until its results are ready."""

    by_host = True
    _keeps_arrays = False

    def _prepare(self, setting: _core.Setting, inputs: list[_core.Array]) -> str:
        import jax

        if not setting.on_cpu and jax.default_backend() == "cpu":
            raise NotImplementedError("this JAX cannot use the GPU")
        self._inputs = [array.jax() for array in inputs]
        self._wait = jax.block_until_ready
        self._live_arrays = jax.live_arrays
        return f"JAX {jax.__version__}"

    def launch(self) -> None:
        super().launch()
        self._wait(self._result)
        if self._keeps_arrays:
            self._wait(self._live_arrays())

    def _is_lazy(self, result: Any) -> bool:
        return not hasattr(result, "block_until_ready") and is_lazy(result)

    def check_finished(self, is_right: bool) -> None:
        """Arrays that the operator keeps may be in flight too, so later calls wait for them."""
        self._result = None
        before = self._live_arrays()
        self.launch()
        known = {id(array) for array in (*before, *self._results())}
        self._keeps_arrays = any(id(array) not in known for array in self._live_arrays())
        super().check_finished(is_right)


RUNNERS: dict[str, type[Runner]] = {
    "torch": TorchRunner,
    "triton": TorchRunner,
    "jax": JaxRunner,
    "numpy": Runner,
}
