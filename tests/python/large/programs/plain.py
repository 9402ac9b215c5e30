"""plain.py STEPS [SECONDS_OF_START_UP [SECONDS_OF_STALL]]"""

import sys
import time

import torch

steps, start_up, stall = [*map(float, sys.argv[1:]), 0, 0][:3]


def load_batch():
    time.sleep(0.01 + stall)
    return torch.randn(16, 64)


torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.Dropout(), torch.nn.Linear(64, 1))
optimizer = torch.optim.AdamW(model.parameters())
time.sleep(start_up)
for _ in range(int(steps)):
    loss = model(load_batch()).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    print(loss.item().hex())
