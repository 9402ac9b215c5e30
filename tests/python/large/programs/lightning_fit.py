"""Lightning makes 80 updates in five epochs, and validates before and after each."""

import lightning
import torch


class Regression(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(32, 1)

    def training_step(self, batch):
        loss = self.layer(batch).square().mean()
        print(loss.item().hex())
        return loss

    def validation_step(self, batch):
        self.layer(batch)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


torch.manual_seed(0)
data = torch.utils.data.DataLoader(torch.randn(128, 32), 8, shuffle=True)
trainer = lightning.Trainer(max_epochs=5, accelerator="cpu", barebones=True)
trainer.fit(Regression(), data, data)
