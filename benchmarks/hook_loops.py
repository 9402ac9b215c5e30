"""Loops whose steps take about 10 ms. `hook_loops.py NAME FOLDER` prints the median step.

Most of the step of a loop that `spins` is a fixed wait, so that microseconds show beside it.
"""

import fcntl
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

SKIPPED_STEPS = 60  # laptime's window is among these
TIMED_STEPS = 120
SPIN_SECONDS = 0.01

Step = Callable[[], object]


def torch_model(layers: int, width: int, batch: int) -> tuple[Any, Any]:
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.set_num_threads(1)
    # A few layers take turns, so that a deep model needs little memory.
    kinds = [torch.nn.Linear(width, width, device=device) for _ in range(min(layers, 100))]
    parts = [kinds[index % len(kinds)] for index in range(layers)]
    return torch.nn.Sequential(*parts), torch.randn(batch, width, device=device)


def training(layers: int, width: int, batch: int) -> Step:
    import torch

    model, inputs = torch_model(layers, width, batch)
    optimizer = torch.optim.SGD(model.parameters(), 1e-6)

    def step() -> object:
        loss = model(inputs).mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    return step


def inference(layers: int, width: int) -> Step:
    model, inputs = torch_model(layers, width, 1)
    model.requires_grad_(False)
    return lambda: model(inputs)


def graph(layers: int, width: int) -> Step:
    import torch

    call, captured = inference(layers, width), torch.cuda.CUDAGraph()
    call()
    with torch.cuda.graph(captured):
        call()

    def step() -> object:
        captured.replay()
        torch.cuda.synchronize()
        return call  # which owns the graph's memory

    return step


def jitted() -> Step:
    import jax

    update = jax.jit(lambda weights: (weights * 0.5, weights.sum()))
    weights = jax.numpy.ones(64)
    return lambda: update(weights)


def spinning(work: Step) -> Step:
    def step() -> None:
        work()
        end = time.perf_counter() + SPIN_SECONDS
        while time.perf_counter() < end:
            pass

    return step


LOOPS: dict[str, Callable[[], Step]] = {
    "optimizer, spins": lambda: spinning(training(1, 8, 1)),
    "model call, spins": lambda: spinning(inference(4, 8)),
    "jitted call, spins": lambda: spinning(jitted()),
}
GPU_LOOPS: dict[str, Callable[[], Step]] = {
    "limited by the device": lambda: training(4, 4096, 1536),
    "limited by launches": lambda: training(100, 8, 8),
    "graph of 10 µs kernels": lambda: graph(800, 2560),
    "graph of 2 µs kernels": lambda: graph(2000, 8),
}


def main() -> None:
    """Processes start up together. Each says in FOLDER that it is ready, and waits for its turn."""
    step = (LOOPS | GPU_LOOPS)[sys.argv[1]]()
    step()
    folder = Path(sys.argv[2])
    (folder / f"{os.getpid()}.ready").touch()
    fcntl.flock(os.open(folder / "turn", os.O_RDONLY), fcntl.LOCK_EX)  # until the process ends
    times = []
    for _ in range(SKIPPED_STEPS + TIMED_STEPS):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    print(median(times[SKIPPED_STEPS:]), flush=True)


if __name__ == "__main__":
    main()
