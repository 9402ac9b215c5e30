"""A text, image and video server on loopback, whose delays and faults are given to it.

It prints its port. GET /seen gives each request that it had, with what it did about it.
"""

import argparse
import asyncio
import contextlib
import email
import itertools
import json
import os
import resource
import shutil
import ssl
import time

import scripted_model as model
from scripted_scheduler import Scheduler

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--ttft", type=float, default=0, help="seconds, as all times are")
parser.add_argument("--itl", type=float, default=0)
parser.add_argument("--generation", type=float, default=0, help="for a video or an image")
parser.add_argument("--video-mb", type=int, default=1)
parser.add_argument("--style", default="vllm", help="or llama, reasoning, split, batched, no-usage")
parser.add_argument("--faults", default="ok", help="one for each request, in a cycle")
parser.add_argument("--freeze", type=int, help="the whole server stops for 1 s at this request")
parser.add_argument("--capacity", type=int, default=10**6, help="beyond it, requests get 429")
parser.add_argument("--gather", type=int, default=0, help="no reply begins before so many are open")
parser.add_argument("--engine", help="vllm or sglang: its default paths, a tokenizer and a cache")
parser.add_argument("--salt", default="obey", help="or ignore or refuse a request's cache_salt")
parser.add_argument("--unknown", default="", help="fields that it refuses, naming only the first")
parser.add_argument("--slots", type=int, help="it schedules requests, and runs so many at once")
parser.add_argument("--prefill", type=float, default=0, help="for each token that is not cached")
parser.add_argument("--admission-delay", type=float, default=0)
parser.add_argument(
    "--preemption", type=float, default=0, help="every other request pauses so long"
)
parser.add_argument("--no-cache", action="store_true")
parser.add_argument("--metrics", default="all", help="or gauges, or none")
parser.add_argument("--traces", nargs=2, help="its profiler copies the first folder to the second")
parser.add_argument("--key")
parser.add_argument("--tls", help="a file with a certificate and its key")
parser.add_argument("--port", type=int, default=0)
options = parser.parse_args()

STAGES = {"queue_wait_ms": 250, "stage_0_gen_ms": 2000, "Wan22Pipeline.diffuse": 1.5}
FIGURES = {"stage_durations": STAGES, "peak_memory_mb": 2048, "inference_time_s": 2.0}

faults = itertools.cycle(options.faults.split(","))
numbers = itertools.count()
cache = model.PrefixCache(not options.no_cache)
scheduler = options.slots and Scheduler(options)
gathered = asyncio.Event()
seen, jobs, active = [], {}, set()


async def sleep_until(moment):
    if moment > time.monotonic():
        await asyncio.sleep(moment - time.monotonic())


def fields_in(headers, body):
    kind = headers.get("content-type", "")
    if not kind.startswith("multipart"):
        return json.loads(body or "{}")
    form = email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body)
    return {
        part.get_param("name", header="content-disposition"): part.get_payload()
        for part in form.get_payload()
    }


class Exchange:
    def __init__(self, writer, record):
        self.writer, self.record, self.start = writer, record, time.monotonic()
        self.fault = "ok"

    def head(self, status, **headers):
        lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
        self.writer.write(f"HTTP/1.1 {status} X\r\n{lines}\r\n".encode())

    def reply(self, body, status=200):
        text = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.head(status, Content_Type="application/json", Content_Length=len(text))
        self.writer.write(text)

    def chunk(self, data):
        self.writer.write(b"%x\r\n%b\r\n" % (len(data), data))

    def mark(self, name):
        self.record[name] = time.monotonic() - self.start

    async def emit(self, event):
        text = event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)
        if options.style != "split":
            return self.chunk(f"data: {text}\n\n".encode())
        data = f": a comment\r\ndata:{text}\r\n\r\n".encode()
        for at in range(0, len(data), 7):
            self.chunk(data[at : at + 7])
            await asyncio.sleep(0.0001)
        return None

    async def spoil(self):
        """Partway through a reply. Gives whether that ends it."""
        if self.fault == "reset":
            raise ConnectionError
        if self.fault == "stall":
            while not self.writer.is_closing():
                self.chunk(b": still here\n\n")
                await asyncio.sleep(0.05)
        if self.fault == "huge":
            self.chunk(b"data: " + b"x" * (17 << 20))
        if self.fault == "error":
            await self.emit({"error": {"message": "the engine died"}})
        if self.fault == "garbage":
            await self.emit("{not json")
        if self.fault in ("error", "no-finish"):
            await self.emit("[DONE]")
        return self.fault not in ("ok", "abort")

    def prefill(self, fields):
        """Gives the prompt's tokens, and how many of them were cached."""
        tokens = model.tokens_of(fields)
        salt = fields.get("cache_salt") if options.salt == "obey" else None
        self.record.update(tokens=len(tokens), cached=cache.look_up(tokens, salt))
        return len(tokens), self.record["cached"]

    async def native(self, fields):
        count = fields["sampling_params"]["max_new_tokens"]
        info = dict(zip(("prompt_tokens", "cached_tokens"), self.prefill(fields), strict=True))
        self.head(200, Content_Type="text/event-stream", Transfer_Encoding="chunked")
        for made in range(1, count + 1):
            finish = {"type": "abort" if self.fault == "abort" else "length"}
            info |= {"completion_tokens": made, "finish_reason": finish if made == count else None}
            await self.emit({"text": " é" * made, "meta_info": info})
        await self.emit("[DONE]")

    async def scheduled(self, fields, chat):
        """Each reply has words of its own, and stays in the cache."""
        number, count = len(seen), fields.get("max_completion_tokens", fields.get("max_tokens"))
        tokens, cached = self.prefill(fields)
        self.head(200, Content_Type="text/event-stream", Transfer_Encoding="chunked")
        async with scheduler.admitted(tokens - cached):
            for index in range(count):
                if index > 0:
                    await scheduler.decode(options.preemption and number % 2 and index == 2)
                word = f" reply{number}"
                choice = {"delta": {"content": word}} if chat else {"text": word}
                finish = "length" if index == count - 1 else None
                await self.emit({"choices": [choice | {"finish_reason": finish}]})
        scheduler.values["generation_tokens_total"] += count
        self.record["reply"] = reply = word * count
        reply_tokens = model.encode(reply.strip() if chat else reply, special=False)
        cache.keep(model.tokens_of(fields) + reply_tokens, fields.get("cache_salt"))
        usage = {"prompt_tokens": tokens, "completion_tokens": count}
        if cached:
            usage["prompt_tokens_details"] = {"cached_tokens": cached}
        await self.emit({"choices": [], "usage": usage})
        await self.emit("[DONE]")

    async def text(self, fields, chat):
        def event(text, finish=None, **delta):
            key = "reasoning_content" if options.style == "reasoning" else "content"
            choice = {"delta": delta or {key: text}} if chat else {"text": text}
            kind = "chat.completion.chunk" if chat else "text_completion"
            choices = [{"index": 0, **choice, "finish_reason": finish}]
            return {"id": "c", "object": kind, "created": 1, "model": "m", "choices": choices}

        count = fields.get("max_completion_tokens", fields.get("max_tokens"))
        prompt = fields["messages"][-1]["content"] if chat else fields["prompt"]
        words, cached = self.prefill(fields) if options.engine else (len(str(prompt).split()), 1)
        usage = {"prompt_tokens": words, "completion_tokens": count, "total_tokens": words + count}
        if not options.engine:
            usage["prompt_tokens_details"] = {"cached_tokens": cached}
        finish = "abort" if self.fault == "abort" else "length"
        each = 4 if options.style == "batched" else 1
        self.head(200, Content_Type="text/event-stream", Transfer_Encoding="chunked")
        if chat:
            await self.emit(event("", role="assistant", content=""))
        for index in range(0, count, each):
            await sleep_until(self.start + options.ttft + index * options.itl)
            if index == 1 and await self.spoil():
                return
            last = index + each >= count and options.style != "llama"
            if index == 0:
                self.mark("ttft")
            await self.emit(event(" é" * each, finish if last else None))
        self.mark("latency")
        if cached and options.engine == "sglang" and fields.get("return_cached_tokens_details"):
            tiers = {"device": cached - 1, "host": 1}
            await self.emit({"choices": [], "sglext": {"cached_tokens_details": tiers}})
        if options.style == "llama":
            await self.emit(event("", finish) | {"usage": usage})
        elif options.style != "no-usage":
            await self.emit(event("") | {"choices": [], "usage": usage})
        await self.emit("[DONE]")

    async def video(self, **headers):
        self.head(200, Content_Type="video/mp4", Transfer_Encoding="chunked", **headers)
        for _ in range(options.video_mb * 16):
            self.chunk(b"\0" * 65536)
            await self.writer.drain()
            if self.fault == "reset":
                raise ConnectionError
            if self.fault == "stall":
                await asyncio.sleep(1000)
        self.chunk(b"")

    async def job(self, method, name, content):
        made = jobs[name]
        self.fault = made.fault
        if method == "DELETE":
            made.record["deleted"] = True
            self.reply({"id": name, "deleted": True})
        elif made.fault == "lost-poll":
            made.fault = "ok"
            self.reply("Bad Gateway", 502)
        elif content and made.fault == "page":
            self.reply("Please log in")
        elif made.fault == "uploaded":
            done = {"id": name, "status": "completed", "url": "https://storage.invalid/a.mp4"}
            self.reply(done, 400 if content else 200)
        elif content:
            await self.video()
        elif self.start < made.start + options.generation or made.fault == "hang":
            self.reply({"id": name, "status": "in_progress"})
        elif made.fault in ("error", "quiet-error"):
            error = {"code": 500, "message": "out of memory"}
            status = 500 if made.fault == "error" else 200
            self.reply({"id": name, "status": "failed", "error": error}, status)
        else:
            self.reply({"id": name, "status": "completed", **FIGURES})

    async def generate(self, path, fields):
        if self.fault == "refuse" or len(active) > options.capacity:
            return self.reply({"error": {"message": "too many requests"}}, 429)
        if self.fault == "plain":
            return self.reply({"detail": "no stream here"})
        if options.salt == "refuse" and "cache_salt" in fields:
            return self.reply({"message": "Parameter 'cache_salt' is not supported"}, 400)
        if unknown := [name for name in options.unknown.split(",") if name in fields]:
            return self.reply({"message": f"Unrecognized request argument: {unknown[0]}"}, 400)
        if path == "/v1/videos":
            name = f"video_gen_{len(jobs)}"
            jobs[name] = self
            return self.reply({"id": name, "status": "queued"})
        if self.fault == "hang":
            await asyncio.sleep(1000)
        if len(active) >= options.gather:
            gathered.set()
        await gathered.wait()
        if options.gather:
            self.start = time.monotonic()
        if fields.get("stream"):
            stream = self.scheduled if scheduler else self.text
            await (self.native(fields) if path == "/generate" else stream(fields, "chat" in path))
            return self.chunk(b"")
        await sleep_until(self.start + options.generation)
        if path == "/v1/videos/sync":
            return await self.video(X_Stage_Durations=json.dumps(STAGES), X_Peak_Memory_MB="2048.0")
        if "chat" in path:
            image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}
            return self.reply({"choices": [{"message": {"content": [image | FIGURES]}}]})
        figures = {"peak_memory_mb": 2048} if options.engine == "sglang" else {"metrics": FIGURES}
        return self.reply({"data": [{"b64_json": "AA=="}], **figures})

    def as_engine(self, method, path, fields):
        """Answers what vLLM or SGLang has beside generation. Gives whether that was the path."""
        if path == "/tokenize":
            self.reply({"tokens": model.tokens_of(fields)})
        elif path == "/detokenize":
            key = "prompt" if options.engine == "vllm" else "text"
            self.reply({key: model.decode(fields["tokens"])})
        elif (options.engine, path) == ("vllm", "/metrics") and options.metrics != "none":
            self.reply((cache.metrics() + (scheduler.metrics() if scheduler else "")).encode())
        elif (options.engine, path) == ("sglang", "/flush_cache"):
            cache.prompts.clear()
            self.reply(b"Cache flushed.")
        elif (options.engine, method, path) == ("sglang", "GET", "/generate"):
            self.reply({"detail": "Method Not Allowed"}, 405)
        else:
            return False
        return True

    async def answer(self, method, path, headers, body):
        given = headers.get("authorization")
        path, _, query = path.partition("?")
        if path == "/seen":
            return self.reply(seen)
        if options.key and given != f"Bearer {options.key}":
            return self.reply({"error": f"wrong key {given[7:] if given else ''}"}, 401)
        if path == "/health":
            return self.reply({})
        if path == "/v1/models":
            return self.reply({"data": [{"id": "scripted", "owned_by": options.engine}]})
        if options.engine and self.as_engine(method, path, fields_in(headers, body)):
            return None
        if path.startswith("/v1/videos/video_"):
            return await self.job(method, path.split("/")[3], path.endswith("/content"))
        is_native = (options.engine, path) == ("sglang", "/generate")
        if not (path.startswith("/v1/") or path.endswith("_profile") or is_native):
            return self.reply({"detail": "Not Found"}, 404)
        self.record.update(path=path, query=query, fields=fields_in(headers, body))
        self.record.update(type=headers.get("content-type"), id=headers.get("x-request-id"))
        self.record.update(time=self.start, routing_key=headers.get("x-sgl-routing-key"))
        seen.append(self.record)
        if path == "/stop_profile" and options.traces:
            shutil.copytree(*options.traces, dirs_exist_ok=True)
        if path.endswith("_profile"):
            return self.reply({"status": "SUCCESS"})
        self.fault = next(faults)
        if next(numbers) == options.freeze:
            time.sleep(1)
        active.add(self)
        try:
            return await self.generate(path, self.record["fields"])
        finally:
            active.remove(self)


async def serve(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError):
        while True:
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            exchange = Exchange(writer, {})
            headers = {key.lower(): value for key, value in (line.split(": ", 1) for line in lines)}
            body = await reader.readexactly(int(headers.get("content-length", 0)))
            await exchange.answer(*first.split()[:2], headers, body)


async def main():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))
    context = None
    if options.tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(options.tls)
    server = await asyncio.start_server(serve, "127.0.0.1", options.port, ssl=context, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    parent = os.getppid()
    while os.getppid() == parent:
        await asyncio.sleep(0.2)
    os._exit(0)


asyncio.run(main())
