"""Operator benchmarks: the built-in workloads, and operators in PyTorch, Triton, JAX or NumPy."""

from laptime.operators._bench import bench
from laptime.operators._operation import Operation
from laptime.operators._registry import operator

__all__ = ["Operation", "bench", "operator"]
