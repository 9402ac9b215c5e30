"""Which framework the profiler takes a program for, when it has imported both torch and JAX."""

import os
import subprocess
import sys

# An empty module stands for a PyTorch that has no accelerator in use.
PROGRAM = """
import sys, types
sys.modules["torch"] = types.ModuleType("torch")
import jax
from laptime.profiler._frameworks import framework_in_use
"""


def output_of(lines):
    command = [sys.executable, "-c", PROGRAM + lines]
    env = os.environ | {"JAX_PLATFORMS": "cpu"}
    return subprocess.check_output(command, env=env, text=True).split()


def test_choosing_does_not_start_jax():
    # JAX refuses to change its number of devices once a back end has started.
    lines = """
print(framework_in_use().name)
jax.config.update("jax_num_cpu_devices", 3)
print(jax.device_count())
"""
    assert output_of(lines) == ["torch", "3"]


def test_jax_is_chosen_once_it_holds_arrays():
    lines = """
jax.devices()
print(framework_in_use().name)
weights = jax.device_put(1.0)
print(framework_in_use().name)
"""
    assert output_of(lines) == ["torch", "jax"]
