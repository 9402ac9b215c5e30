"""Writes one long training loop in the format of each profiler.

Each kernel has a launch, and in PyTorch's format an operator too. Records have the fields, and so
the sizes, that real ones have. For speed only one step is formatted. Its number is the leading
digits of all its times and ids, so replacing that number makes any other step.
"""

import argparse
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from wire import field, header, varint

KERNELS_PER_STEP = 1000
SPACING = 9973  # ns
PERIOD = 10_000_000
LAUNCH_LENGTH, KERNEL_DELAY, KERNEL_LENGTH = 3001, 5000, 8003
# Steps' numbers all have six digits, and three bytes as varints.
FIRST_STEP, TEMPLATE_STEP = 100_000, 987_654
STEP_START = TEMPLATE_STEP * PERIOD
STEP_END = STEP_START + PERIOD - 1
NAMES = [
    f"void at::native::vectorized_elementwise_kernel<4, at::native::Functor{i}<c10::BFloat16>,"
    f" std::array<char*, 2ul> >(int, at::native::Functor{i}<c10::BFloat16>)"
    for i in range(40)
]
# The correlation id, the kernel and the time of each launch in the template.
LAUNCHES = [
    (TEMPLATE_STEP * KERNELS_PER_STEP + i, i % len(NAMES), STEP_START + 1000 + i * SPACING)
    for i in range(KERNELS_PER_STEP)
]

# What can be different for every kernel of a PyTorch trace, and so make a line of its own.
VARIETIES = "shapes", "annotations", "names"

# Writes an input of this size in this folder.
Writer = Callable[[Path, int], Path]


def step_numbers(kernels: int) -> range:
    return range(FIRST_STEP, FIRST_STEP + kernels // KERNELS_PER_STEP)


def write_text(
    path: Path, kernels: int, parts: list[str | Iterable[str]], separator: str = ","
) -> Path:
    """A string is written once. Any other part is the records of the template step."""
    with path.open("wb") as file:
        for part in parts:
            if isinstance(part, str):
                file.write(part.encode())
                continue
            pieces = separator.join(part).encode().split(b"%d" % TEMPLATE_STEP)
            for step in step_numbers(kernels):
                if step > FIRST_STEP:
                    file.write(separator.encode())
                file.write((b"%d" % step).join(pieces))
    return path


def kineto(folder: Path, kernels: int, distinct: str | None = None) -> Path:
    """As PyTorch does, it writes all operators before any kernel. `distinct` is in VARIETIES."""

    def event(category: str, name: str, start: int, length: int, args: str) -> str:
        place = '"pid":0,"tid":7' if category == "kernel" else '"pid":40,"tid":40'
        return (
            f'\n{{"ph":"X","cat":"{category}","name":"{name}",{place},"ts":{start / 1000:.3f},'
            f'"dur":{length / 1000},"args":{{{args}}}}}'
        )

    def operators() -> Iterator[str]:
        yield event("user_annotation", f"ProfilerStep#{TEMPLATE_STEP}", STEP_START, PERIOD - 1, "")
        for i, k, t in LAUNCHES:
            if distinct == "annotations":
                yield event(
                    "user_annotation", f"request({i})run", t - 600, LAUNCH_LENGTH + 1200, ""
                )
            name, dims = "aten::gelu", [[k + 1, 4096]]
            if distinct == "shapes":
                name, dims = "aten::mm", [[i, 16], [16, 16]]
            types = json.dumps(["c10::BFloat16"] * len(dims))
            args = f'"External id":{i},"Input type":{types},"Input Dims":{dims}'
            yield event("cpu_op", name, t - 500, LAUNCH_LENGTH + 1000, args)

    def activities() -> Iterator[str]:
        for i, k, t in LAUNCHES:
            ids = f'"External id":{i},"correlation":{i}'
            args = (
                f'{ids},"device":0,"context":1,"stream":7,"registers per thread":18,'
                '"shared memory":0,"grid":[96,1,1],"block":[256,1,1]'
            )
            name = f"generated_{i}x_kernel" if distinct == "names" else NAMES[k]
            yield event("kernel", name, t + KERNEL_DELAY, KERNEL_LENGTH, args)
            yield event("cuda_runtime", "cudaLaunchKernel", t, LAUNCH_LENGTH, f'{ids},"cbid":211')

    opening = (
        '{"schemaVersion":1,"record_shapes":1,'
        '"deviceProperties":[{"id":0,"name":"NVIDIA H100 80GB HBM3"}],"traceEvents":['
    )
    return write_text(
        folder / "trace.json", kernels, [opening, operators(), ",", activities(), "]}"]
    )


def rocprof_csv(folder: Path, kernels: int) -> Path:
    api = (
        '"Domain","Function","Process_Id","Thread_Id","Correlation_Id","Start_Timestamp",'
        '"End_Timestamp"\n'
    )
    calls = (
        f'"HIP_RUNTIME_API_EXT","hipLaunchKernel",7,7,{i},{t},{t + LAUNCH_LENGTH}\n'
        for i, _, t in LAUNCHES
    )
    marker = f'"MARKER_CORE_API","step {TEMPLATE_STEP}",7,7,0,{STEP_START},{STEP_END}\n'
    columns = (
        '"Kind","Agent_Id","Queue_Id","Stream_Id","Thread_Id","Dispatch_Id","Kernel_Id",'
        '"Kernel_Name","Correlation_Id","Start_Timestamp","End_Timestamp","LDS_Block_Size",'
        '"Scratch_Size","VGPR_Count","Accum_VGPR_Count","SGPR_Count","Workgroup_Size_X",'
        '"Workgroup_Size_Y","Workgroup_Size_Z","Grid_Size_X","Grid_Size_Y","Grid_Size_Z"\n'
    )
    dispatches = (
        f'"KERNEL_DISPATCH","Agent 2",1,1,7,{i},{k},"{NAMES[k]}",{i},{t + KERNEL_DELAY},'
        f"{t + KERNEL_DELAY + KERNEL_LENGTH},0,0,8,0,16,256,1,1,24576,1,1\n"
        for i, k, t in LAUNCHES
    )
    write_text(folder / "7_hip_api_trace.csv", kernels, [api, calls], "")
    write_text(folder / "7_marker_api_trace.csv", kernels, [api, [marker]], "")
    return write_text(folder / "7_kernel_trace.csv", kernels, [columns, dispatches], "")


def rocprof_json(folder: Path, kernels: int) -> Path:
    tables = {
        "agents": [{"id": {"handle": 9}, "gpu_index": 0, "product_name": "AMD Instinct MI300X"}],
        "strings": {
            "buffer_records": [
                {"kind": "HIP_RUNTIME_API", "operations": ["hipLaunchKernel"]},
                {"kind": "MARKER_CORE_API", "operations": ["roctxRangePushA"]},
            ],
            "marker_api": [{"key": n, "value": f"step {n}"} for n in step_numbers(kernels)],
        },
        "kernel_symbols": [
            {"kernel_id": k, "formatted_kernel_name": name} for k, name in enumerate(NAMES)
        ],
    }

    def record(kind: int, correlation: int, start: int, length: int, more: str = "") -> str:
        return (
            f'{{"size":184,"kind":{kind},"operation":0,"thread_id":7,"correlation_id":'
            f'{{"internal":{correlation},"external":0}},"start_timestamp":{start},'
            f'"end_timestamp":{start + length}{more}}}'
        )

    def dispatch(i: int, k: int, t: int) -> str:
        info = (
            ',"dispatch_info":{"size":72,"agent_id":{"handle":9},"queue_id":{"handle":1},'
            f'"kernel_id":{k},"dispatch_id":{i},"private_segment_size":0,'
            '"group_segment_size":0,"workgroup_size":{"x":256,"y":1,"z":1},'
            '"grid_size":{"x":24576,"y":1,"z":1}},"stream_id":{"handle":1}'
        )
        return record(11, i, t + KERNEL_DELAY, KERNEL_LENGTH, info)

    return write_text(
        folder / "7_results.json",
        kernels,
        [
            '{"rocprofiler-sdk-tool":[' + json.dumps(tables)[:-1],
            ',"buffer_records":{"kernel_dispatch":[',
            (dispatch(*launch) for launch in LAUNCHES),
            '],"hip_api":[',
            (record(0, i, t, LAUNCH_LENGTH) for i, _, t in LAUNCHES),
            '],"marker_api":[',
            [record(1, TEMPLATE_STEP, STEP_START, PERIOD - 1)],
            "]}}]}",
        ],
    )


def write_database(path: Path, kernels: int, script: str) -> Path:
    """The script selects from `names` (k, name), `steps` (n, t) and `launches` (i, k, t)."""
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"""
            PRAGMA journal_mode = OFF;
            PRAGMA synchronous = OFF;
            CREATE TEMP TABLE names (k, name);
            CREATE TEMP TABLE steps (n, t);
            CREATE TEMP TABLE template (i, k, t);
            CREATE TEMP VIEW launches AS
              SELECT n * {KERNELS_PER_STEP} + i AS i, k, steps.t + template.t AS t
              FROM steps CROSS JOIN template;
        """)
        database.executemany("INSERT INTO names VALUES (?, ?)", enumerate(NAMES))
        database.executemany(
            "INSERT INTO steps VALUES (?, ?)", ((n, n * PERIOD) for n in step_numbers(kernels))
        )
        database.executemany(
            "INSERT INTO template VALUES (?, ?, ?)",
            ((i % KERNELS_PER_STEP, k, t - STEP_START) for i, k, t in LAUNCHES),
        )
        database.executescript(script)
    return path


def nsight(folder: Path, kernels: int) -> Path:
    process = (1 << 48) + (7 << 24)
    script = f"""
        CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value);
        INSERT INTO StringIds SELECT * FROM names;
        INSERT INTO StringIds VALUES ({len(NAMES)}, 'cudaLaunchKernel_v7000');

        CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start, end, deviceId, contextId, greenContextId,
          streamId, correlationId, globalPid, demangledName, shortName, mangledName, launchType,
          cacheConfig, registersPerThread, gridX, gridY, gridZ, blockX, blockY, blockZ,
          staticSharedMemory, dynamicSharedMemory, localMemoryPerThread, localMemoryTotal, gridId);
        INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL
          SELECT t + {KERNEL_DELAY}, t + {KERNEL_DELAY + KERNEL_LENGTH}, 0, 1, 0, 7, i, {process},
            k, k, k, 1, 1, 18, 93600, 1, 1, 128, 1, 1, 0, 0, 0, 250871808, i FROM launches;

        CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, eventClass, globalTid, correlationId,
          nameId, returnValue, callchainId);
        INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME
          SELECT t, t + {LAUNCH_LENGTH}, 0, {process + 7}, i, {len(NAMES)}, 0, NULL FROM launches;

        CREATE TABLE NVTX_EVENTS (start, end, eventType, text, globalTid, textId);
        INSERT INTO NVTX_EVENTS
          SELECT t, t + {PERIOD - 1}, 59, 'step ' || n, {process + 7}, NULL FROM steps;
    """
    return write_database(folder / "report.sqlite", kernels, script)


def rocpd(folder: Path, kernels: int) -> Path:
    key = "id INTEGER PRIMARY KEY, guid"
    guid = "'0000a0e9-4e7e-7e7e-b4c1-2f0f2c1c8a11'"
    # A marker's event has its step's number, a launch's its correlation id, and a kernel's follows.
    script = f"""
        CREATE TABLE rocpd_string_a ({key}, string);
        INSERT INTO rocpd_string_a VALUES (0, {guid}, 'hipLaunchKernel'),
          (1, {guid}, 'HIP_RUNTIME_API_EXT'), (2, {guid}, 'MARKER_CORE_RANGE_API'),
          (3, {guid}, 'KERNEL_DISPATCH');

        CREATE TABLE rocpd_info_kernel_symbol_a ({key}, display_name);
        INSERT INTO rocpd_info_kernel_symbol_a SELECT k, {guid}, name FROM names;

        CREATE TABLE rocpd_event_a ({key}, category_id, stack_id, parent_stack_id, correlation_id,
          call_stack, line_info, extdata);
        INSERT INTO rocpd_event_a
          SELECT n, {guid}, 2, 0, 0, 0, '{{}}', '{{}}', '{{"message":"step ' || n || '"}}'
          FROM steps;
        INSERT INTO rocpd_event_a
          SELECT i, {guid}, 1, i, 0, 0, '{{}}', '{{}}', '{{}}' FROM launches;
        INSERT INTO rocpd_event_a
          SELECT i + {kernels}, {guid}, 3, i, 0, 0, '{{}}', '{{}}', '{{}}' FROM launches;

        CREATE TABLE rocpd_region_a ({key}, nid, pid, tid, start, end, name_id, event_id, extdata);
        INSERT INTO rocpd_region_a
          SELECT NULL, {guid}, 1, 7, 7, t, t + {LAUNCH_LENGTH}, 0, i, '{{}}' FROM launches;
        INSERT INTO rocpd_region_a
          SELECT NULL, {guid}, 1, 7, 7, t, t + {PERIOD - 1}, 2, n, '{{}}' FROM steps;

        CREATE TABLE rocpd_kernel_dispatch_a ({key}, nid, pid, tid, agent_id, kernel_id,
          dispatch_id, queue_id, stream_id, start, end, private_segment_size, group_segment_size,
          workgroup_size_x, workgroup_size_y, workgroup_size_z, grid_size_x, grid_size_y,
          grid_size_z, region_name_id, event_id, extdata);
        INSERT INTO rocpd_kernel_dispatch_a
          SELECT NULL, {guid}, 1, 7, 7, 2, k, i, 1, 1, t + {KERNEL_DELAY},
            t + {KERNEL_DELAY + KERNEL_LENGTH}, 0, 0, 256, 1, 1, 24576, 1, 1, 0, i + {kernels},
            '{{}}' FROM launches;
    """
    return write_database(folder / "7_results.db", kernels, script)


def kernel_stats(kernel: int) -> dict[str, int | str]:
    return {
        "context_id": "$$1",
        "theoretical_occupancy_pct": 75,
        "occupancy_min_grid_size": 264,
        "occupancy_suggested_block_size": 768,
        "tf_op": "XlaModule:",
        "kernel_details": "regs:40 static_shared:0 dynamic_shared:4096 grid:2048,1,1 "
        "block:128,1,1 occ_pct:75",
        "name": f"jit(step)/jvp(layer_{kernel})/add",
        "hlo_op": f"loop_add_fusion.{kernel}",
        "hlo_module": "jit_step",
        "program_id": 7,
    }


def xplane(folder: Path, kernels: int) -> Path:
    """A varint's digits have 7 bits, so here a step is 2 ** 35 ps and has 2 ** 14 ids."""
    ids: dict[str, int] = {}
    kinds = [f"loop_add_fusion_{k}" for k in range(len(NAMES))] + ["train"]

    def stat(name: str, value: int | str) -> bytes:
        """Text is a reference to the name of another stat."""
        tag, number = (
            (7, ids.setdefault(value, len(ids) + 1)) if isinstance(value, str) else (4, value)
        )
        return field(4, field(1, ids.setdefault(name, len(ids) + 1)) + field(tag, number))

    def event(kind: int, start: int, length: int, stats: bytes) -> bytes:
        offset = (TEMPLATE_STEP << 35) + (start - STEP_START) * 1000
        return field(4, field(1, kind + 1) + field(2, offset) + field(3, length * 1000) + stats)

    fixed = [b"".join(stat(*item) for item in kernel_stats(k).items()) for k in range(len(NAMES))]
    on_host = stat("device_id", 0) + stat("context_id", "$$1")
    host = event(len(NAMES), STEP_START, 2**35 // 1000 - 1, stat("step_num", TEMPLATE_STEP))
    device = b""
    for i, k, t in LAUNCHES:
        correlation = (TEMPLATE_STEP << 14) + i % KERNELS_PER_STEP
        own = stat("correlation_id", correlation) + stat("scope_range_id", (1 << 48) + correlation)
        host += event(k, t, LAUNCH_LENGTH, own + on_host)
        device += event(k, t + KERNEL_DELAY, KERNEL_LENGTH, own + fixed[k])
    tables = b"".join(
        field(tag, field(1, i + 1) + field(2, field(1, i + 1) + field(2, text)))
        for tag, texts in ((4, kinds), (5, list(ids)))
        for i, text in enumerate(texts)
    )

    path = folder / "host.xplane.pb"
    steps = step_numbers(kernels)
    with path.open("wb") as file:
        for plane, line, events in (
            ("/device:GPU:0", "Stream #7(Compute)", device),
            ("/host:CPU", "python", host),
        ):
            size = len(events) * len(steps)
            opening = field(2, plane) + header(3, len(field(2, line)) + size) + field(2, line)
            file.write(header(1, len(opening) + size + len(tables)) + opening)
            # In a scope's id more digits follow the step's number, so its last byte is marked.
            inner = varint(TEMPLATE_STEP + (1 << 21))[:3]
            pieces = [piece.split(inner) for piece in events.split(varint(TEMPLATE_STEP))]
            for step in steps:
                marked = varint(step + (1 << 21))[:3]
                file.write(varint(step).join(map(marked.join, pieces)))
            file.write(tables)
    return path


def jax_json(folder: Path, kernels: int) -> Path:
    def event(pid: int, name: str, start: int, length: int, stats: str) -> str:
        return (
            f'{{"ph":"X","pid":{pid},"tid":7,"ts":{start / 1000:.3f},'
            f'"dur":{length / 1000},"name":"{name}","args":{{{stats}}}}}'
        )

    def kernel(i: int, k: int, t: int) -> str:
        fixed = ",".join(f'"{name}":"{value}"' for name, value in kernel_stats(k).items())
        stats = f'"correlation_id":"{i}","scope_range_id":"281474{i}",{fixed}'
        return event(1, f"loop_add_fusion_{k}", t + KERNEL_DELAY, KERNEL_LENGTH, stats)

    def launch(i: int, k: int, t: int) -> str:
        stats = f'"correlation_id":"{i}","scope_range_id":"281474{i}"'
        stats += ',"context_id":"$$1","device_id":"0"'
        return event(701, f"loop_add_fusion_{k}", t, LAUNCH_LENGTH, stats)

    names = [
        {"ph": "M", "pid": pid, "tid": 7, "name": kind, "args": {"name": name}}
        for pid, kind, name in (
            (1, "process_name", "/device:GPU:0"),
            (1, "thread_name", "Stream #7(Compute)"),
            (701, "process_name", "/host:CPU"),
            (701, "thread_name", "python"),
        )
    ]
    return write_text(
        folder / "host.trace.json",
        kernels,
        [
            '{"traceEvents":' + json.dumps(names)[:-1] + ",",
            (kernel(*one) for one in LAUNCHES),
            ",",
            (launch(*one) for one in LAUNCHES),
            ",",
            [event(701, "train", STEP_START, PERIOD - 1, f'"step_num":"{TEMPLATE_STEP}"')],
            ",{}]}",
        ],
    )


WRITERS: dict[str, Writer] = {
    "kineto": kineto,
    "xplane": xplane,
    "jax-json": jax_json,
    "nsight": nsight,
    "rocprof-json": rocprof_json,
    "rocprof-csv": rocprof_csv,
    "rocpd": rocpd,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="each format gets a folder in this one")
    parser.add_argument("kernels", type=int)
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=WRITERS)
    args = parser.parse_args()
    for name in args.formats:
        (args.folder / name).mkdir(parents=True, exist_ok=True)
        print(WRITERS[name](args.folder / name, args.kernels))


if __name__ == "__main__":
    main()
