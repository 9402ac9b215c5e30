"""Tells which framework a loop uses. Neither is imported unless the loop has done so."""

import sys
from typing import Any

from laptime._capture.framework import Framework
from laptime._capture.jax_framework import Jax
from laptime._capture.torch_framework import Torch

FRAMEWORKS: dict[str, type[Framework]] = {kind.name: kind for kind in (Torch, Jax, Framework)}


def _jax_has_started() -> bool:
    """Whether the program has started a JAX back end. Starting one takes most of a GPU's memory.

    This has to ask a private module, because no public call can tell (JAX 0.10). `jax.devices`,
    `jax.live_arrays` and `jax.extend.backend.backends` all start the back end, and a search of
    `gc.get_objects` for arrays finds none after `gc.freeze`. If the function moves, a loop that
    imports both frameworks counts as PyTorch's, and `framework="jax"` overrides that.
    """
    bridge: Any = sys.modules.get("jax._src.xla_bridge")
    return hasattr(bridge, "backends_are_initialized") and bool(bridge.backends_are_initialized())


def framework_in_use() -> Framework:
    """Chooses by what the program has imported, and if it has both, by which holds the arrays.

    JAX programs often import torch for its data loaders, and many libraries import both.
    """
    has_jax, has_torch = "jax" in sys.modules, "torch" in sys.modules
    if not has_jax and not has_torch:
        return Framework()
    if not has_torch:
        return Jax()
    on_torch = Torch()
    if not has_jax or not _jax_has_started() or not sys.modules["jax"].live_arrays():
        return on_torch
    on_jax = Jax()
    if on_torch.device_name() and not on_jax.device_name():
        return on_torch  # PyTorch has an accelerator, and JAX only the CPU.
    return on_jax
