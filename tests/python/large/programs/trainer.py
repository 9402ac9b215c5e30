"""Hugging Face's Trainer makes 70 updates of two micro-batches."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments, set_seed

set_seed(0)
model = GPT2LMHeadModel(GPT2Config(vocab_size=128, n_embd=32, n_layer=1, n_head=2))
rows = [{"input_ids": ids, "labels": ids} for ids in torch.randint(128, (256, 16))]
arguments = TrainingArguments(
    "checkpoints",
    max_steps=70,
    gradient_accumulation_steps=2,
    per_device_train_batch_size=4,
    save_strategy="no",
    report_to="none",
    use_cpu=True,
    disable_tqdm=True,
)
trainer = Trainer(model, arguments, train_dataset=rows)
trainer.log = lambda *_: None  # which would print times
print(trainer.train().training_loss.hex())
