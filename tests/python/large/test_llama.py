"""`laptime load` against a real llama.cpp, with a tiny random model and a small chat model."""

import contextlib
import json
import re
import shutil
import socket
import string
import subprocess
import urllib.request

import gguf
import numpy as np
import pytest
from chat_model import write_chat_model

WIDTH, HIDDEN = 64, 128
TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant:"
# A portable build is slow at flash attention, and with a cache in half precision.
CHAT_SERVER = "-np 1 -t 1 -fa off -ctk f32 -ctv f32"


def write_model(path):
    kinds = gguf.TokenType
    tokens = {"<unk>": kinds.UNKNOWN, "<s>": kinds.CONTROL, "</s>": kinds.CONTROL}
    tokens |= {f"<0x{byte:02X}>": kinds.BYTE for byte in range(256)}
    special = len(tokens)
    letters = string.ascii_lowercase
    tokens |= dict.fromkeys([*letters, "▁", *("▁" + letter for letter in letters)], kinds.NORMAL)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(4096)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_block_count(1)
    writer.add_head_count(2)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(tokens))
    writer.add_token_types(list(tokens.values()))
    writer.add_token_scores([0.0] * len(tokens))
    writer.add_chat_template(TEMPLATE)
    shapes = {f"blk.0.attn_{name}": (WIDTH, WIDTH) for name in ("q", "k", "v", "output")}
    shapes |= {"blk.0.ffn_gate": (HIDDEN, WIDTH), "blk.0.ffn_up": (HIDDEN, WIDTH)}
    shapes |= {"blk.0.ffn_down": (WIDTH, HIDDEN), "token_embd": (len(tokens), WIDTH)}
    random = np.random.default_rng(0)
    weights = {name: random.normal(0, 0.1, shape) for name, shape in shapes.items()}
    weights |= dict.fromkeys(["blk.0.attn_norm", "blk.0.ffn_norm", "output_norm"], np.ones(WIDTH))
    weights["output"] = random.normal(0, 1, (len(tokens), WIDTH))
    weights["output"][:special] = 0  # so that it writes letters, and no stray bytes
    for name, values in weights.items():
        writer.add_tensor(f"{name}.weight", values.astype(np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextlib.contextmanager
def serving(model, options):
    if not shutil.which("llama-server"):
        pytest.skip("llama-server is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options += f" --host 127.0.0.1 --port {port} -c 4096 --metrics"
    with subprocess.Popen(["llama-server", "-m", model, *options.split()]) as server:
        try:
            address = f"http://127.0.0.1:{port}"
            load(
                address,
                "--ready-check-timeout-sec 120 --num-prompts 1 --input-len 8 --output-len 2",
            )
            yield address
        finally:
            server.kill()


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    model = tmp_path_factory.mktemp("model") / "tiny.gguf"
    write_model(model)
    with serving(model, "-np 4 -t 1") as address:
        yield address


def load(url, options):
    command = ["laptime", "load", "--base-url", url, "--format", "json", *options.split()]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)


def counters(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"{url}/metrics"
    ) as page:
        found = dict(re.findall(r"^llamacpp:(\w+) (\S+)$", page.read().decode(), re.M))
    return np.array([float(found["prompt_tokens_total"]), float(found["tokens_predicted_total"])])


@pytest.mark.parametrize("backend", ["openai", "openai-chat"])
def test_token_counts_agree_with_the_servers_own(url, backend):
    before = counters(url)
    result = load(
        url,
        f"--backend {backend} --num-prompts 24 --max-concurrency 4 --input-len 300 --output-len 20",
    )
    computed, predicted = counters(url) - before
    assert (result["completed"], result["failed"]) == (24, 0)
    assert result["total_output_tokens"] == predicted == 24 * 20
    assert result["total_input_tokens"] - result["total_cached_tokens"] == computed
    # Its tokenizer has about four tokens to a word.
    assert result["total_input_tokens"] / 24 == pytest.approx(300, rel=0.12)
    assert 0 < result["median_ttft_ms"] < result["median_e2el_ms"]


def test_a_cache_hit_is_reported(url):
    for _ in range(2):
        result = load(url, "--num-prompts 1 --input-len 300 --output-len 4 --seed 9")
    assert "cache-hits" in [warning["code"] for warning in result["warnings"]]


def test_a_prompt_that_is_too_long_is_a_refusal_with_its_reason(url):
    (failure,) = load(url, "--num-prompts 2 --input-len 9000 --seed 1")["failures"][:1]
    assert failure["kind"] == "refused"
    assert "exceeds the available context size" in failure["reason"]


def test_a_conversation_hits_the_cache_and_diff_finds_it_turned_off(tmp_path):
    model = tmp_path / "chat.gguf"
    write_chat_model(model)
    # No cache helps the first turn, so a sure verdict takes many later ones.
    traffic = "--turns 10 --num-prompts 1 --random-prefix-len 150 --input-len 30 --output-len 2 -o"
    with serving(model, CHAT_SERVER) as address:
        before = counters(address)
        result = load(address, f"{traffic} {tmp_path / 'on'} -o -")
        computed, predicted = counters(address) - before
    assert (result["completed"], result["failed"]) == (10, 0)
    assert result["total_output_tokens"] == predicted == 10 * 2
    assert result["total_input_tokens"] - result["total_cached_tokens"] == computed
    assert result["server_metrics"]["mean_prefill_s"] > 0
    for turn in result["by_turn"][1:]:
        assert turn["cache_hit_rate"] > 0.75
        assert turn["cache_hit_rate"] == pytest.approx(turn["allowed_cache_hit_rate"], abs=0.03)
    with serving(model, CHAT_SERVER + " --no-cache-prompt") as address:
        assert load(address, f"{traffic} {tmp_path / 'off'} -o -")["cache_hit_rate"] == 0
    command = ["laptime", "diff", tmp_path / "on", tmp_path / "off", "--format", "json"]
    report = json.loads(subprocess.check_output(command))
    assert report["verdict"] == "slower"
    assert report["causes"][0]["cause"] == "cache"
