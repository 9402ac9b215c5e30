"""The tokenizer, chat template and prefix cache of the scripted server."""

import re
from itertools import takewhile

BOS = "<s>"
pieces = [BOS]
ids = {BOS: 0}


def encode(text, special=True):
    """A token is a word with the space before it, or a mark such as <user>."""
    tokens = [0] if special else []
    for piece in re.findall(r"<\w+>|\s*[^\s<]+|.", text, re.DOTALL):
        if piece not in ids:
            ids[piece] = len(pieces)
            pieces.append(piece)
        tokens.append(ids[piece])
    return tokens


def decode(tokens):
    return "".join(pieces[token] for token in tokens)


def render(messages, thinking=False):
    turns = "".join(f"<{message['role']}>{text_in(message).strip()}" for message in messages)
    return BOS + turns + ("<think>" if thinking else "<assistant>")


def text_in(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def tokens_of(fields):
    if "messages" in fields:
        thinking = fields.get("chat_template_kwargs", {}).get("thinking")
        return encode(render(fields["messages"], thinking), special=False)
    prompt = fields.get("prompt", fields.get("text", fields.get("input_ids")))
    if isinstance(prompt, list):
        return prompt
    return encode(prompt, fields.get("add_special_tokens", True))


def shared_length(a, b):
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False)))


class PrefixCache:
    """Keeps whole blocks, and always computes a prompt's last token, as vLLM does."""

    BLOCK = 4

    def __init__(self, is_on):
        self.is_on, self.prompts, self.queries, self.hits = is_on, [], 0, 0

    def keep(self, tokens, salt):
        if self.is_on:
            self.prompts.append((salt, tokens))

    def look_up(self, tokens, salt):
        known = [prompt for its_salt, prompt in self.prompts if its_salt == salt]
        shared = max((shared_length(tokens[:-1], one) for one in known), default=0)
        hits = shared - shared % self.BLOCK
        self.keep(tokens, salt)
        self.queries += len(tokens)
        self.hits += hits
        return hits

    def metrics(self):
        counters = {
            "prompt_tokens": self.queries,
            "prefix_cache_queries": self.queries,
            "prefix_cache_hits": self.hits,
        }
        return "".join(
            f'# TYPE vllm:{name}_total counter\nvllm:{name}_total{{engine="0"}} {value:.1f}\n'
            for name, value in counters.items()
        )
