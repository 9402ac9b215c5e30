// A timeline that zooms and pans, with a few ranks of each run in view at a time.
import { button, clamp, html, keepDrawn, legend } from "./dom.js";
import { format } from "./format.js";
import { gutterFor, layOutLanes, paintLanes } from "./lanes_drawing.js";
import { hideTip, mouseLeft, onKeys, pointIn, showTip } from "./tip.js";

// More ranks than this would not fit on a screen.
const GROUPS_IN_VIEW = 8;
// In nanoseconds. Profilers resolve little below a microsecond.
const MIN_VIEW_SPAN = 1000;
// In pixels. A pointer this near to a slice is on it, so that thin slices can be reached.
const SLICE_REACH = 4;
const LANES_HELP =
  "Drag to pan; Ctrl and the wheel, or a double click, to zoom. Keys: arrows, + and -, and 0 for the whole step.";

/** A slice is stored as its gap from the one before, its length, its name, and perhaps more. */
function unpackLane(chart, lane) {
  let end = 0;
  lane.slices ??= lane.packed.map(([gap, length, name, count = 1, busy = length]) => {
    const start = end + gap;
    end = start + length;
    return { start, end, name: chart.names[name], count, busy };
  });
}

function sliceLines({ row, slice }) {
  const { label, detail } = slice.name;
  return [
    slice.count > 1 ? `${slice.count} merged, such as ${label}` : label,
    detail,
    `${format(slice.busy, "time")}, from ${format(slice.start, "time")}`,
    `${row.group.name}, ${row.lane.name}`,
  ];
}

function nearestSlice(lane, time) {
  const distance = (slice) => Math.max(slice.start - time, time - slice.end, 0);
  const slice = lane.slices.reduce((best, each) => (distance(each) < distance(best) ? each : best));
  return [slice, distance(slice)];
}

class Timeline {
  constructor(chart) {
    this.chart = chart;
    this.view = { from: 0, to: chart.length };
    this.width = 0;
    this.page = 0;
    this.wanted = "";
    this.range = html("output", { class: "range" });
    this.place = html("output");
    this.canvas = html("canvas", {
      tabindex: 0,
      role: "application",
      "aria-label": `${chart.title}. ${LANES_HELP}`,
      ...this.pointerListeners(),
      keydown: onKeys(this.keyActions()),
      blur: () => this.choose(null),
    });
    this.turn(0);
  }

  get span() {
    return this.view.to - this.view.from;
  }

  get pixelsPerTime() {
    return (this.width - gutterFor(this.width)) / this.span;
  }

  timeAt(event) {
    const x = pointIn(this.canvas, event)[0] - gutterFor(this.width);
    return this.view.from + x / this.pixelsPerTime;
  }

  draw() {
    const [from, to] = [this.view.from, this.view.to].map((time) => format(time, "time"));
    this.range.textContent = `${format(this.span, "time")} in view, ${from} to ${to}`;
    Object.assign(this.canvas.dataset, this.view);
    if (this.width) paintLanes(this.canvas, this.rows, this.view, this.width, this.chosen);
  }

  look(from, span) {
    const start = clamp(from, 0, this.chart.length - span);
    this.view = { from: start, to: start + span };
    this.draw();
  }

  zoom(factor, about) {
    const middle = this.chosen?.slice ?? { start: this.view.from, end: this.view.to };
    const time = about ?? (middle.start + middle.end) / 2;
    const span = Math.min(Math.max(this.span / factor, MIN_VIEW_SPAN), this.chart.length);
    this.look(time - ((time - this.view.from) * span) / this.span, span);
  }

  /** Moves by so many pages through the groups of the rank that is wanted, or of all. */
  turn(by) {
    const size = Math.ceil(GROUPS_IN_VIEW / this.chart.runs.length);
    const matches = (group) => !this.wanted || String(group.rank) === this.wanted;
    const runs = this.chart.runs.map((groups) => groups.filter(matches));
    const pages = (groups) => Math.max(1, Math.ceil(groups.length / size));
    const last = Math.max(...runs.map(pages)) - 1;
    this.page = clamp(this.page + by, 0, last);
    const shown = runs.flatMap((groups) => {
      const first = Math.min(this.page, pages(groups) - 1) * size;
      return groups.slice(first, first + size);
    });
    for (const lane of shown.flatMap((group) => group.lanes)) unpackLane(this.chart, lane);
    this.place.textContent = shown.length ? `page ${this.page + 1} of ${last + 1}` : "no such rank";
    this.paged ||= last > 0;
    this.rows = layOutLanes(shown);
    this.chosen = null;
    this.draw();
  }

  choose(chosen) {
    if (chosen?.slice === this.chosen?.slice) return;
    this.chosen = chosen;
    this.draw();
    if (!chosen) {
      hideTip();
      return;
    }
    const x = Math.max(0, chosen.slice.start - this.view.from) * this.pixelsPerTime;
    showTip(sliceLines(chosen), this.canvas, gutterFor(this.width) + x, chosen.row.top + 10);
  }

  point(event) {
    const [, y] = pointIn(this.canvas, event);
    const row = this.rows.find(({ top, height }) => top <= y && y < top + height);
    if (!row?.lane) {
      this.choose(null);
      return;
    }
    const [slice, distance] = nearestSlice(row.lane, this.timeAt(event));
    this.choose(distance * this.pixelsPerTime < SLICE_REACH ? { row, slice } : null);
  }

  /** Moves the choice by so many lanes and slices, and keeps it in view. */
  walk(down, right) {
    const lanes = this.rows.filter((row) => row.lane);
    if (lanes.length === 0) return;
    const row = lanes[clamp(lanes.indexOf(this.chosen?.row) + down, 0, lanes.length - 1)];
    const { slices } = row.lane;
    let slice;
    if (row === this.chosen?.row) {
      slice = slices[clamp(slices.indexOf(this.chosen.slice) + right, 0, slices.length - 1)];
    } else {
      slice = nearestSlice(row.lane, this.chosen?.slice.start ?? this.view.from)[0];
    }
    if (slice.start >= this.view.to || slice.end <= this.view.from) {
      this.look(slice.start - this.span / 2, this.span);
    }
    this.choose({ row, slice });
  }

  keyActions() {
    return {
      ArrowRight: () => this.walk(0, 1),
      ArrowLeft: () => this.walk(0, -1),
      ArrowDown: () => this.walk(1, 0),
      ArrowUp: () => this.walk(-1, 0),
      "+": () => this.zoom(2),
      "=": () => this.zoom(2),
      "-": () => this.zoom(0.5),
      0: () => this.zoom(0),
    };
  }

  pointerListeners() {
    let held = null;
    return {
      pointerdown: (event) => {
        held = this.timeAt(event);
        this.canvas.setPointerCapture(event.pointerId);
        this.point(event);
      },
      lostpointercapture: () => {
        held = null;
      },
      pointermove: (event) => {
        if (held === null) {
          this.point(event);
          return;
        }
        this.choose(null);
        this.look(this.view.from + held - this.timeAt(event), this.span);
      },
      pointerleave: (event) => mouseLeft(event) && this.choose(null),
      dblclick: (event) => this.zoom(4, this.timeAt(event)),
      wheel: (event) => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        this.zoom(2 ** (clamp(-event.deltaY, -100, 100) / 150), this.timeAt(event));
      },
    };
  }

  pager() {
    const input = ({ target }) => {
      this.wanted = target.value.trim();
      this.turn(-Infinity);
    };
    return html(
      "div",
      { class: "controls" },
      button("Previous ranks", () => this.turn(-1)),
      button("Next ranks", () => this.turn(1)),
      html("input", { type: "search", placeholder: "Rank", "aria-label": "Rank", size: 6, input }),
      this.place,
    );
  }
}

export function lanesChart(chart) {
  const timeline = new Timeline(chart);
  const holder = html("div", {}, timeline.canvas);
  keepDrawn(holder, (width) => {
    timeline.width = width;
    timeline.draw();
  });
  const hues = new Set(chart.names.map((name) => name.hue));
  return [
    legend(chart.keys.filter((key) => hues.has(key.hue))),
    html(
      "div",
      { class: "controls" },
      button("Zoom in", () => timeline.zoom(2)),
      button("Zoom out", () => timeline.zoom(0.5)),
      button("Whole step", () => timeline.zoom(0)),
      timeline.range,
    ),
    timeline.paged && timeline.pager(),
    html("div", { class: "axis-title" }, "time from the start of the step"),
    holder,
    html("p", { class: "note" }, LANES_HELP),
  ];
}
