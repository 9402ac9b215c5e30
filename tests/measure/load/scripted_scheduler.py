"""The queue, the batch and the metrics of the scripted server, as a batching engine has them."""

import asyncio
import collections
import contextlib
import time


class Scheduler:
    """Prompts are read one at a time, and no request gets a token while one is."""

    def __init__(self, options):
        self.options = options
        self.slots = asyncio.Semaphore(options.slots)
        self.device = asyncio.Lock()
        self.values = collections.Counter()

    @contextlib.asynccontextmanager
    async def admitted(self, computed_tokens):
        """Waits for a slot, reads the prompt, and keeps the slot for the reply."""
        arrival = time.monotonic()
        self.values["num_requests_waiting"] += 1
        await asyncio.sleep(self.options.admission_delay)
        async with self.slots:
            async with self.device:
                start = time.monotonic()
                self.values.update(num_requests_waiting=-1, num_requests_running=1)
                await asyncio.sleep(self.options.prefill * computed_tokens)
            self.observe("queue", start - arrival)
            self.observe("prefill", time.monotonic() - start)
            try:
                yield
            finally:
                self.values["num_requests_running"] -= 1

    async def decode(self, is_preempted):
        await asyncio.sleep(self.options.itl)
        if is_preempted:
            self.values["num_preemptions_total"] += 1
            await asyncio.sleep(self.options.preemption)
        while self.device.locked():
            await asyncio.sleep(0.001)

    def observe(self, phase, seconds):
        self.values[f"request_{phase}_time_seconds_sum"] += seconds
        self.values[f"request_{phase}_time_seconds_count"] += 1

    def metrics(self):
        values = dict.fromkeys(["num_preemptions_total", "num_requests_waiting"], 0) | self.values
        values["kv_cache_usage_perc"] = self.values["num_requests_running"] / self.options.slots
        return "".join(
            f'vllm:{name}{{engine="0"}} {value}\n'
            for name, value in values.items()
            if self.options.metrics == "all" or "_seconds_" not in name
        )
