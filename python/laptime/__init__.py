"""Tells why one accelerator run is slower than another."""

from laptime import flops
from laptime._commands import analyze, compare, diff, history, predict, steps
from laptime._core import __version__
from laptime._errors import Error, InputWarning
from laptime._results import Analysis, Bench, Comparison, Diff, History, Prediction, Result, Steps
from laptime.operators import Operation, bench, operator
from laptime.profiler import Settings, Step, StepProfiler, Summary

__all__ = [
    "Analysis",
    "Bench",
    "Comparison",
    "Diff",
    "Error",
    "History",
    "InputWarning",
    "Operation",
    "Prediction",
    "Result",
    "Settings",
    "Step",
    "StepProfiler",
    "Steps",
    "Summary",
    "__version__",
    "analyze",
    "bench",
    "compare",
    "diff",
    "flops",
    "history",
    "operator",
    "predict",
    "steps",
]
