"""70 updates, each of four micro-batches and two optimizers, after an evaluation."""

import torch

torch.manual_seed(0)
model = torch.nn.Sequential(torch.nn.Linear(64, 256), torch.nn.GELU(), torch.nn.Linear(256, 1))
optimizers = [torch.optim.SGD(model[2].parameters(), 0.01), torch.optim.Adam(model[0].parameters())]
schedule = torch.optim.lr_scheduler.StepLR(optimizers[0], 10)
# Its first scale overflows, so that it skips the first updates.
scaler = torch.amp.GradScaler("cpu", init_scale=2.0**127)
data = torch.utils.data.DataLoader(torch.randn(640, 64) * 10, 16, shuffle=True, num_workers=2)
with torch.no_grad():
    print(sum(model(batch).sum() for batch in data).item().hex())
for _ in range(7):
    for index, batch in enumerate(data):
        loss = model(batch).square().mean()
        scaler.scale(loss).backward()
        if index % 4 == 3:
            for optimizer in optimizers:
                scaler.step(optimizer)
                optimizer.zero_grad()
            scaler.update()
            schedule.step()
            print(loss.item().hex(), scaler.get_scale())
