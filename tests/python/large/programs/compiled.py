"""compiled.py model|step. It prints the graphs that were compiled in 70 steps."""

import sys

import torch


def backend(graph, inputs):
    print([node.name for node in graph.graph.nodes])
    return graph.forward


torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.ReLU(), torch.nn.Linear(32, 1))
optimizer = torch.optim.SGD(model.parameters(), 0.01)
square = torch.compile(lambda x: x * x, backend=backend)


def step(batch):
    loss = square(model(batch)).mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return loss


if sys.argv[1] == "model":
    model = torch.compile(model, backend=backend, fullgraph=True)
else:
    step = torch.compile(step, backend=backend)
for _ in range(70):
    print(step(torch.randn(8, 32)).item().hex())
