"""A loop to be measured, on a GPU or a CPU, alone or under torchrun. It learns nothing."""

import argparse
import os

import torch
import torch.distributed as dist

import laptime

LAYERS = 2

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--layout", choices=["data", "tensor"], default="data")
layout = parser.parse_args().layout

ranks = int(os.environ.get("WORLD_SIZE", "1"))
on_gpu = torch.cuda.is_available()
device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', '0')}" if on_gpu else "cpu")
width, tokens = (4096, 8192) if on_gpu else (256, 256)
if on_gpu:
    torch.cuda.set_device(device)
if ranks > 1:
    dist.init_process_group("nccl" if on_gpu else "gloo")

# The ranks share out either the tokens, or the inside of each layer.
inner = 4 * width // (ranks if layout == "tensor" else 1)
x = torch.randn(tokens // (ranks if layout == "data" else 1), width, device=device)
layers = torch.nn.ModuleList(
    torch.nn.Sequential(
        torch.nn.Linear(width, inner), torch.nn.GELU(), torch.nn.Linear(inner, width)
    )
    for _ in range(LAYERS)
).to(device)


def summed(tensor: torch.Tensor, wanted: str) -> None:
    if ranks > 1 and layout == wanted:
        dist.all_reduce(tensor.detach())


with laptime.StepProfiler(wait_for_stages=True, compute_dtype="fp32") as profiler:
    for _ in range(24):
        with profiler.step():
            with profiler.stage("forward"):
                y = x
                for layer in layers:
                    y = layer(y)
                    summed(y, "tensor")
            with profiler.stage("backward"):
                layers.zero_grad()
                y.square().mean().backward()
                for weight in layers.parameters():
                    summed(weight.grad, "data")

if ranks > 1:
    dist.destroy_process_group()
