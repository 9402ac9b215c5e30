"""The train.py of the manual's pages, alone or under torchrun."""

import os

import torch

LAYERS = 2

model = torch.nn.Sequential(*(torch.nn.Linear(512, 512) for _ in range(LAYERS)))
if "RANK" in os.environ:
    torch.distributed.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(model.parameters(), 0.01)
for _ in range(50):
    loss = model(torch.ones(256, 512)).square().mean()
    with torch.profiler.record_function("backward"):
        loss.backward()
    optimizer.step()
    optimizer.zero_grad()
if "RANK" in os.environ:
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
