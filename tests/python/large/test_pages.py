"""Each kind of page in a real browser, against the same command's JSON."""

import json
from pathlib import Path

import pytest
from browser import checked, chromium, figure, laptime, report, section, show, tip, values

import laptime as package

__all__ = ["chromium", "report", "show"]


@pytest.fixture
def pair(repository):
    return [repository / f"examples/dit-{name}.json.gz" for name in ("bf16", "fp32-ffn")]


def test_a_diff_goes_from_a_to_b_and_opens_to_lines_and_kernels(report, pair):
    page, data = report("diff", *pair)
    assert page.locator("h1").inner_text() == laptime("diff", *pair).splitlines()[0]
    causes = [cause["delta_ns"] for cause in data["causes"]]
    rows = page.locator("[aria-level='1']")
    assert values(rows) == [data["a"]["step_ns"], *causes, data["b"]["step_ns"]]
    boxes = [row.locator(".bar").bounding_box() for row in rows.all()]
    assert boxes[1]["x"] == pytest.approx(boxes[0]["x"] + boxes[0]["width"], abs=1)
    assert boxes[-1]["width"] / boxes[0]["width"] == pytest.approx(data["ratio"], rel=0.01)

    rows.nth(1).click()
    claims = data["causes"][0]["claims"]
    assert values(page.locator("[aria-level='2']")) == [claim["ns"] for claim in claims]
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    line = next(line for line in data["lines"] if line["id"] == claims[0]["line"])
    kernels = values(page.locator("[aria-level='3']"))
    assert kernels[:2] == [line["b_kernels"][0]["ns"], -line["a_kernels"][0]["ns"]]
    page.keyboard.press("ArrowLeft")
    assert page.locator("[aria-level='3']").count() == 0


def test_the_timeline_zooms_pans_and_is_read_by_keyboard(report, pair):
    page, data = report("diff", *pair)
    chart = figure(page, "A typical step")
    canvas = chart.locator("canvas")

    def view():
        return values(canvas, "from")[0], values(canvas, "to")[0]

    _, length = view()
    assert length in data["b"]["steps"]["durations_ns"]
    whole = canvas.screenshot()
    chart.get_by_role("button", name="Zoom in").click()
    assert view() == (length / 4, length * 3 / 4)
    assert canvas.screenshot() != whole

    box = canvas.bounding_box()
    page.mouse.move(box["x"] + 600, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + 1000, box["y"] + 5)
    page.mouse.up()
    start, end = view()
    assert start < length / 8 and end - start == pytest.approx(length / 2)
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    page.keyboard.up("Control")
    page.wait_for_function(
        f"node => node.dataset.to - node.dataset.from < {length / 2.5}", arg=canvas.element_handle()
    )

    canvas.press("0")
    assert view() == (0, length)
    canvas.press("ArrowDown")
    assert "denoise" in tip(page) and "A: rank 0" in tip(page)
    for _ in range(4):
        canvas.press("ArrowDown")
    assert "B: rank 0" in tip(page) and "stream 7" in tip(page)


def test_tables_sort_filter_and_open(report, pair):
    page, data = report("analyze", pair[0])
    table = section(page, "By kernel")
    times = table.locator("tbody tr:visible td:first-child")
    kernels = [kernel["ns"] for kernel in data["kernels"]]
    assert values(times) == [*kernels[:6], sum(kernels[6:])]
    table.get_by_role("button", name=f"Show all {len(kernels)}").click()
    assert values(times) == kernels
    heading = table.get_by_role("button", name="per step")
    heading.click()
    heading.press("Enter")
    assert values(times) == sorted(kernels)
    assert table.locator("th[aria-sort=ascending]").count() == 1
    table.get_by_role("searchbox").fill("NVJET")
    wanted = [kernel["ns"] for kernel in data["kernels"] if "nvjet" in kernel["name"]]
    assert wanted and values(times) == sorted(wanted)


def test_an_analysis_has_its_ledger_steps_and_roofline(report, pair):
    page, data = report("analyze", pair[0], "--skip", "1")
    categories = [row["ns"] for row in data["categories"] if row["ns"]]
    assert values(page.locator("[aria-level='1']")) == [*categories, data["steps"]["step_ns"]]
    steps = figure(page, "Step times")
    warmup, *steady = data["steps"]["durations_ns"]
    assert values(steps.locator("[data-series=steady] .mark"), "y") == steady
    assert values(steps.locator("[data-series^=warm-up] .mark"), "y") == [warmup]

    roofline = figure(page, "Roofline of H100")
    gemms = [row for row in data["operators"] if row["category"] == "gemm"]
    marks = roofline.locator("[data-series=gemm] .mark")
    assert values(marks, "y") == [row["tflops"] for row in gemms]
    assert values(marks, "x") == pytest.approx([row["flops"] / row["bytes"] for row in gemms])
    roofline.locator(".plot").press("Home")
    assert f"TFLOP/s: {gemms[0]['tflops']:.0f}" in tip(page)


def write_trace(name, events):
    Path(name).write_text(json.dumps({"traceEvents": events}))
    return name


def event(category, name, start, length, **arguments):
    place = {"pid": 0, "tid": 7} if category == "kernel" else {"pid": 1, "tid": 1}
    times = {"ts": start, "dur": length}
    return {"ph": "X", "cat": category, "name": name, "args": arguments} | place | times


def test_memory_is_drawn_over_time(report):
    events = [event("cpu_op", "aten::mm", 0, 1000)]
    for start, total in enumerate([1, 9, 4]):
        held = {"Total Allocated": total << 20, "Total Reserved": 16 << 20}
        block = {"Bytes": 1 << 20, "Addr": start + 1, "Device Type": 1, "Device Id": 0}
        instant = event("cpu_instant_event", "[memory]", 100 + start * 300, 0, **held, **block)
        events.append(instant | {"ph": "i"})
    page, data = report("analyze", write_trace("memory.json", events))
    peak = figure(page, "Memory over time").locator("[data-series=peak] .mark")
    assert values(peak, "y") == [data["memory"]["peak_allocated_bytes"]] == [9 << 20]


def test_a_name_is_only_ever_text(report):
    name = "</script><img src=x onerror=alert(1)><!--"

    def trace(path, length):
        events = [
            event("user_annotation", "ProfilerStep#1", 0, 100),
            event("user_annotation", name, 0, 100),
            event("cuda_runtime", "cudaLaunchKernel", 1, 1, correlation=1),
            event("kernel", name, 5, length, correlation=1, device=0, stream=7),
        ]
        return write_trace(path, events)

    a, b = trace("<img src=x onerror=alert(2)>.json", 50), trace("b.json", 190)
    for words in ("analyze", a), ("diff", a, b), ("compare", a, b):
        page, _ = report(*words)
        while page.locator("[aria-expanded=false]").count():
            page.locator("[aria-expanded=false]").first.click()
        assert name in page.locator("main").inner_text()
        if words[0] != "compare":
            page.locator("canvas").press("ArrowDown")
            assert name in tip(page)
            page.locator("[aria-level='3']").first.focus()
            assert name in tip(page)
        assert page.locator("img").count() == 0


def test_the_map_of_waiting_is_the_jsons(report, ulysses):
    page, data = report("analyze", ulysses / "u4_r1_late")
    chart = figure(page, "Waiting for other ranks")
    waits = [rank["waits_ns"] for rank in data["steps"]["by_rank"]]
    assert json.loads(chart.locator("script").text_content())["cells"] == waits
    for row in data["ranks"]:
        assert sum(waits[row["rank"]]) / 4 == pytest.approx(row["wait_ns"], rel=1e-4)
    for key in "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight":
        chart.locator("canvas").press(key)
    assert tip(page) == f"rank 2 (straggler), step 1\nwaiting per step: {waits[2][1] / 1e6:.1f} ms"


def test_a_thousand_ranks_come_in_pages_and_bands(show):
    Path("job").mkdir()
    for rank in range(1024):
        events = []
        for step in range(3):
            start, work = step * 1000, 800 if rank == 700 else 200
            reduce = {"Collective name": "allreduce", "Group size": 1024, "correlation": start + 2}
            events += [
                event("user_annotation", f"ProfilerStep#{step}", start, 1000),
                event("cuda_runtime", "cudaLaunchKernel", start + 1, 1, correlation=start + 1),
                event("kernel", "gemm", start + 10, work, correlation=start + 1),
                event("cuda_runtime", "cudaLaunchKernel", start + 3, 1, correlation=start + 2),
                event("kernel", "ncclDevKernel_AllReduce", start + 10 + work, 980 - work, **reduce),
            ]
        write_trace(f"job/rank{rank}.json", events)
    laptime("analyze", "job", "-o", "report.html")
    page = checked(show, "report.html")
    assert page.evaluate("document.body.offsetHeight") < 6000

    timeline = figure(page, "A typical step")
    timeline.locator("canvas").press("ArrowDown")
    assert "rank 700 (straggler)" in tip(page)
    timeline.get_by_role("button", name="Next ranks").click()
    assert "page 2 of 128" in timeline.inner_text()
    timeline.get_by_role("searchbox").fill("1023")
    timeline.locator("canvas").press("ArrowDown")
    assert "rank 1023" in tip(page)

    waiting = figure(page, "Waiting for other ranks").locator("canvas")
    waiting.press("ArrowDown")
    assert tip(page).startswith("rank 700 (straggler), step 0\nwaiting per step: 0")
    for key in "ArrowDown", "ArrowDown", "Enter", "ArrowDown":
        waiting.press(key)
    assert tip(page) == "rank 32, step 0\nwaiting per step: 600 µs"


def test_topologies_are_stacked_and_scaled(report, ulysses):
    page, data = report("compare", *(ulysses / name for name in ("u2_r1", "u4_r1", "u2_r2")))
    rows = data["rows"]
    kinds = figure(page, "by kind of time").locator(".row[tabindex]")
    assert values(kinds) == [row["step_ns"] for row in rows]
    parts = [rows[1][f"{kind}_ns"] for kind in ("compute", "transfer", "wait", "copy", "idle")]
    assert values(kinds.nth(1).locator("[data-value]")) == parts
    stages = values(figure(page, "by stage").locator(".row").first.locator("[data-value]"))
    assert stages[:3] == [stage["ns"] for stage in rows[0]["stages"]]
    marks = figure(page, "Scaling").locator(".plot .mark")
    assert values(marks, "x") == [row["devices"] for row in rows]
    assert values(marks, "y") == pytest.approx([row["speedup"] for row in rows])


def test_notes_stand_above_the_charts_and_estimates_are_hollow(report):
    Path("t.csv").write_text(
        "Name,GPUs,Tokens/s,Mean TPOT (ms),Median TTFT (ms),P99 TTFT (ms)\n"
        "one,8,1000,20,100,400\ntwo,8,600,10,90,300\nslow,8,500,30,200,900\n"
    )
    page, data = report("compare", "t.csv", "--set", "two.replicas=2")
    notes = section(page, "Comparability")
    assert "extrapolated" in notes.inner_text()
    assert notes.bounding_box()["y"] < page.locator("figure").first.bounding_box()["y"]
    bars = figure(page, "Throughput; longer").locator(".row[tabindex]")
    assert values(bars) == [row["tokens_per_second"] for row in data["rows"]] == [1000, 1200, 500]
    fills = bars.locator(".bar").evaluate_all(
        "bars => bars.map((bar) => getComputedStyle(bar).backgroundColor)"
    )
    assert fills[0] == fills[2] != fills[1] == "rgba(0, 0, 0, 0)"
    front = figure(page, "Speed against throughput").locator("[data-series='Pareto front']")
    assert values(front.locator(".mark"), "y") == [125, 75]
    assert values(front.locator(".estimated"), "y") == [75]
    latency = figure(page, "How latency is distributed")
    assert values(latency.locator(".row").first.locator("[data-value]")) == [100e6, 400e6]
    assert latency.locator(".estimated").count() == 0


def test_a_load_has_its_curve_and_distributions(show, serve):
    server = serve("--ttft", "0.01", "--itl", "0.001")
    levels = "--max-concurrency", "1,4", "--num-prompts", "8", "--output-len", "8"
    data = json.loads(laptime("load", "--base-url", server, *levels, "-o", "r", "--format", "json"))
    page = checked(show, "r/report.html")
    curve = values(figure(page, "Throughput against").locator(".plot .mark"), "y")
    assert sorted(curve) == sorted(point["output_throughput"] for point in data["points"])
    chart = figure(page, "Distribution of TTFT")
    series = json.loads(chart.locator("script").text_content())["series"]
    medians = [point["x"] for one in series for point in one["points"] if point["y"] == 0.5]
    assert medians == pytest.approx([point["median_ttft_ms"] * 1e6 for point in data["points"]])


def test_a_bench_has_its_rates_and_the_cost_of_determinism(report, show, repository):
    page, data = report("compare", repository / "tests/data/bench-v1.json")
    ratios = [row["ratio"] for row in data["overheads"] if row["ratio"]]
    assert ratios and values(figure(page, "determinism").locator(".row[tabindex]")) == ratios
    rates = values(figure(page, "Throughput").locator(".panel").first.locator(".row[tabindex]"))
    logp = [row["tokens_per_sec"] for row in data["rows"] if "logp" in row["benchmark_name"]]
    assert sorted(rates) == pytest.approx(sorted(logp))
    laptime("bench", "--smoke", "--device", "cpu", "--workloads", "logp,copy", "-o", "b.html")
    assert "3 pass" in checked(show, "b.html").locator("h1").inner_text()


def test_a_history_is_stacked_by_category_and_a_change_opens_to_its_diff(report, pair):
    page, data = report("history", *[pair[0]] * 4, *[pair[1]] * 3)
    each_run = figure(page, "Each run").first
    assert values(each_run.locator("[data-series='change'] .mark"), "y") == [
        data["runs"][4]["step_ns"]
    ]
    layers = figure(page, "by category").locator(".plot .stacked")
    boxes = [layer.bounding_box() for layer in layers.all()]
    tops = [box["y"] for box in boxes]
    assert len(boxes) > 2 and tops == sorted(tops, reverse=True)

    fold = page.locator("details.fold")
    causes = [cause["delta_ns"] for cause in data["changes"][0]["causes"]]
    assert values(fold.locator("[aria-level='1']"))[1:-1] == causes
    fold.locator("summary").click()
    assert not fold.locator("canvas").is_visible()


def test_logs_have_their_steps(report):
    for name, seconds in ("a.log", 1), ("b.log", 2):
        times = [30] + [seconds + step / 1000 for step in range(9)]
        lines = [f"completed step: {i}, seconds: {time:.3f}\n" for i, time in enumerate(times)]
        Path(name).write_text("".join(lines))
    page, data = report("steps", "a.log")
    steady = [row["duration_ns"] for row in data["rows"] if row["use"] == "steady"]
    assert values(page.locator("[data-series=steady] .mark"), "y") == steady
    page, data = report("diff", "a.log", "b.log")
    assert values(page.locator(".total")) == [data["a"]["step_ns"], data["b"]["step_ns"]]
    page, data = report("compare", "a.log", "b.log")
    steps = [row["step_ns"] for row in data["rows"]]
    assert values(page.locator(".row[tabindex]")) == pytest.approx(steps)


def test_experiments_and_machines_have_pages_too(show):
    Path("good.env").write_text("SECONDS_A_STEP=1\n")
    Path("bad.env").write_text("SECONDS_A_STEP=3\n")
    Path("loop.sh").write_text(
        'for i in 0 1 2 3; do echo "completed step: $i, seconds: $SECONDS_A_STEP.000"; done'
    )
    Path("plan.yaml").write_text(
        "command: sh loop.sh\nmatrix: {env: {SECONDS_A_STEP: [1, 2]}}\nrepeats: 1\n"
    )
    loop = "--", "sh", "loop.sh"
    laptime("bisect", "--good", "good.env", "--bad", "bad.env", "-o", "bisect.html", *loop)
    assert set(values(checked(show, "bisect.html").locator(".row[tabindex]"))) == {1e9, 3e9}
    laptime("sweep", "plan.yaml", "-o", "sweep")
    assert values(checked(show, "sweep/report.html").locator(".row[tabindex]")) == [1e9, 2e9]
    laptime("run", "-o", "run", "-o", "run.html", "--env", "SECONDS_A_STEP=1", *loop)
    assert 1e9 in values(checked(show, "run.html").locator("td[data-value]"))
    laptime("env", "-o", "env.html")
    assert laptime("env").splitlines()[0] in checked(show, "env.html").locator("main").inner_text()


def test_a_tap_reads_a_point(show, pair):
    laptime("analyze", pair[0], "-o", "report.html")
    page = show("report.html", width=360, has_touch=True)
    figure(page, "Step times").locator(".plot .mark").nth(2).tap()
    assert "step: 2" in tip(page)


@pytest.mark.parametrize("under", [".row", "canvas"])
def test_a_resting_mouse_leaves_the_keyboards_choice(show, pair, under):
    laptime("diff", *pair, "-o", "report.html")
    page = show("report.html")
    page.set_viewport_size({"width": 1100, "height": 400})
    canvas, node = page.locator("canvas"), page.locator(under).first
    node.hover()
    node.evaluate("node => node.addEventListener('pointerleave', () => { window.left = true; })")
    canvas.evaluate("canvas => canvas.focus({ preventScroll: true })")
    page.keyboard.press("ArrowDown")
    chosen = tip(page)
    page.evaluate("scrollBy(0, 400)")
    page.wait_for_function("() => window.left")
    assert tip(page) == chosen != ""

    page.locator(".row").first.hover()
    assert tip(page) not in (chosen, "")
    page.mouse.move(0, 0)
    assert tip(page) == ""


def test_the_theme_follows_the_system_and_a_button(show, pair):
    laptime("diff", *pair, "-o", "report.html")
    page = show("report.html", color_scheme="dark")
    paper = "getComputedStyle(document.body).backgroundColor"
    dark, lanes = page.evaluate(paper), page.locator("canvas").evaluate("c => c.toDataURL()")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert dark != page.evaluate(paper) == "rgb(255, 255, 255)"
    assert page.locator("canvas").evaluate("c => c.toDataURL()") != lanes


def test_a_notebook_shows_the_same_page_at_its_full_height(show, pair):
    result = package.diff(*pair)
    result.save("saved.html")
    assert Path("saved.html").read_text() == result.to_html()
    assert result.to_html() == laptime("diff", *pair, "--format", "html")
    Path("notebook.html").write_text(f"<meta charset=utf-8>{result._repr_html_()}")
    page = show("notebook.html")
    frame = page.frame_locator("iframe")
    frame.locator("[aria-level='1']").nth(1).click()
    assert values(frame.locator("[aria-level='2']"))[0] == result.causes[0]["claims"][0]["ns"]
    height = frame.locator("body").evaluate("body => body.offsetHeight")
    page.wait_for_function(f"document.querySelector('iframe').offsetHeight === {height}")
