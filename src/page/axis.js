// Scales, and the round numbers that mark them.
import { textWidth } from "./canvas.js";
import { html, keepDrawn } from "./dom.js";
import { format, scaleFor } from "./format.js";

const LARGE_COUNTS = [
  [1e9, "G"],
  [1e6, "M"],
];

// Keeps a tick that a rounding error would put just beyond the range.
const TICK_TOLERANCE = 1e-9;
// A step that is a hair under the wanted one will do.
const MIN_STEP_SHARE = 0.999;
// Guards against a range so narrow that rounding errors decide the count.
const MAX_TICKS = 100;
// In pixels: the room that one tick's label usually needs, and the least gap between two labels.
const TICK_SPACING = 90;
const MIN_LABEL_GAP = 8;

/** Returns about `count` ticks, whose step is 1, 2 or 5 times a power of ten. */
function linearTicks(from, to, count, { unit, whole }) {
  const size = Math.max(Math.abs(from), Math.abs(to));
  const large = unit === "number" && !whole && LARGE_COUNTS.find(([each]) => size >= each);
  const [divisor, suffix] = large || scaleFor(size, unit);
  const rough = Math.max((to - from) / count, whole ? 1 : 0) / divisor;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough * MIN_STEP_SHARE);
  const decimals = Math.max(0, -Math.floor(Math.log10(step) + TICK_TOLERANCE));
  const first = Math.ceil(from / divisor / step - TICK_TOLERANCE);
  const last = Math.floor(to / divisor / step + TICK_TOLERANCE);
  return Array.from({ length: Math.min(last - first + 1, MAX_TICKS) }, (_, i) => {
    const value = (first + i) * step;
    return { value: value * divisor, text: value === 0 ? "0" : value.toFixed(decimals) + suffix };
  });
}

function logTicks(from, to, count, { unit, whole }) {
  const base = whole || unit === "bytes" ? 2 : 10;
  const exponent = (value) => Math.log(value) / Math.log(base);
  const powers = exponent(to) - exponent(from);
  const factors = base === 10 && powers * 3 <= count + 1 ? [1, 2, 5] : [1];
  const stride = Math.max(1, Math.ceil(powers / count));
  const values = [];
  for (let power = Math.floor(exponent(from)); power <= exponent(to); power++) {
    if (power % stride === 0) values.push(...factors.map((factor) => factor * base ** power));
  }
  return values
    .filter((value) => from <= value && value <= to)
    .map((value) => ({ value, text: format(value, unit).replace(/\.0+ /, " ") }));
}

/** Maps the values from `from` to `to` onto 0 to 1. */
export function scale(axis, from, to) {
  const warp = axis.log ? Math.log : (value) => value;
  const end = to > from ? to : from + 1;
  return {
    at: (value) => (warp(value) - warp(from)) / (warp(end) - warp(from)),
    ticks(count) {
      const ticks = axis.log ? logTicks(from, end, count, axis) : [];
      if (ticks.length > 1) return ticks;
      return linearTicks(from, end, count, axis);
    },
    /** Returns the ticks whose labels fit side by side in `width` pixels, each with its `x`. */
    across(width) {
      let taken = -Infinity;
      return this.ticks(Math.max(5, width / TICK_SPACING)).flatMap((tick) => {
        const x = this.at(tick.value) * width;
        const half = textWidth(tick.text) / 2;
        const middle = Math.max(half, Math.min(width - half, x));
        if (middle - half < taken + MIN_LABEL_GAP) return [];
        taken = middle + half;
        return [{ ...tick, x, middle }];
      });
    },
  };
}

export function axisTitle(axis) {
  return axis.log ? `${axis.label}, log scale` : axis.label;
}

/** Returns the row that holds the axis under a chart of rows. Its `show` method takes a scale. */
export function axisRow(axis) {
  const ticks = html("div", { class: "ticks" });
  const title = html("div", { class: "axis-title" }, axisTitle(axis));
  const row = html("div", { class: "row axis" }, html("div", { class: "track" }, ticks, title));
  let shown;
  const draw = () => {
    const marks = shown
      .across(ticks.clientWidth)
      .flatMap(({ x, middle, text }) => [
        html("i", { style: `left:${x}px` }),
        html("span", { style: `left:${middle}px` }, text),
      ]);
    ticks.replaceChildren(...marks);
  };
  keepDrawn(ticks, draw);
  row.show = (next) => {
    shown = next;
    draw();
  };
  return row;
}
