"""Seven requests of ten tokens, each of which is a call of the model."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel

torch.manual_seed(0)
config = GPT2Config(vocab_size=128, n_embd=32, n_layer=2, n_head=2, bos_token_id=0, eos_token_id=0)
model = GPT2LMHeadModel(config).eval()
for prompt in torch.randint(1, 128, (7, 2, 8)):
    options = {"min_new_tokens": 10, "max_new_tokens": 10, "do_sample": True, "pad_token_id": 0}
    print(model.generate(prompt, attention_mask=torch.ones_like(prompt), **options).tolist())
