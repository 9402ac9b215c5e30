"""Training loops as users write them. Usage: loops.py torch|jax [SETTING=VALUE...]

Step N makes N + 1 products of a size of its own, so a trace shows which steps it holds.
"""

import os
import signal
import sys

import laptime

WIDTH = int(os.environ.get("WIDTH", "128"))
START, END = int(os.environ.get("START", "0")), int(os.environ.get("END", "12"))
FAIL_AT = int(os.environ.get("FAIL_AT", "-1"))
STOP_AT = int(os.environ.get("STOP_AT", "-1"))


def torch_loop():
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = torch.nn.Sequential(
        torch.nn.Linear(WIDTH, 4 * WIDTH), torch.nn.GELU(), torch.nn.Linear(4 * WIDTH, WIDTH)
    ).to(device)
    if "RANK" in os.environ:
        torch.distributed.init_process_group("nccl" if device == "cuda" else "gloo")
        model = torch.nn.parallel.DistributedDataParallel(model)
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
    batch, small = torch.randn(WIDTH, WIDTH, device=device), torch.ones(8, 8, device=device)

    def train():
        optimiser.zero_grad()
        loss = model(batch).square().mean()
        loss.backward()
        optimiser.step()
        return loss

    return train, lambda: small @ small


def jax_loop():
    import jax
    import jax.numpy as jnp

    batch = jax.random.normal(jax.random.key(0), (WIDTH, WIDTH))
    weights, small = [jnp.eye(WIDTH, 4 * WIDTH), jnp.eye(4 * WIDTH, WIDTH)], jnp.ones((8, 8))

    @jax.jit
    def update(weights, batch):
        loss, gradients = jax.value_and_grad(
            lambda w: jnp.square(jax.nn.gelu(batch @ w[0]) @ w[1]).mean()
        )(weights)
        return [w - 0.1 * g for w, g in zip(weights, gradients, strict=True)], loss

    def train():
        weights[:], loss = update(weights, batch)
        return loss

    return train, lambda: small @ small


def main():
    train, count = {"torch": torch_loop, "jax": jax_loop}[sys.argv[1]]()
    profiler = laptime.StepProfiler(overrides=sys.argv[2:])  # Python's exit closes it
    for number in range(START, END):
        with profiler.step(number) as step:
            with profiler.stage("train"):
                step.record(loss=train())
                if number == STOP_AT:
                    os.kill(os.getpid(), signal.SIGTERM)
            with profiler.stage("count"):
                counted = [count() for _ in range(number + 1)]
            if number == FAIL_AT:
                raise RuntimeError(f"failed after {len(counted)} products")


if __name__ == "__main__":
    main()
