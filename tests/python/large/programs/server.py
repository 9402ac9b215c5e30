"""server.py SECONDS_OF_DECODE DECODES: ten requests, with a wait before each."""

import sys
import time

import torch

decode_seconds, decodes = float(sys.argv[1]), int(sys.argv[2])
model = torch.nn.Linear(32, 32)


@torch.no_grad()
def step(name, tokens, seconds):
    with torch.profiler.record_function(name):
        model(torch.ones(tokens, 32))
        time.sleep(seconds)


for _ in range(10):
    time.sleep(0.2)
    step("execute_context_1(64)_generation_0(0)", 64, 0.03)
    for _ in range(decodes):
        step("execute_context_0(0)_generation_1(1)", 1, decode_seconds)
