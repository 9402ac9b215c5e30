// Lays out and paints a timeline's lanes for the stretch of time that is in view.
import { scale } from "./axis.js";
import { fitText, palette, prepareCanvas } from "./canvas.js";

const LANE_HEIGHT = 20;
const RULER_HEIGHT = 24;
const DARK_HUES = new Set(["blue"]);
// In pixels. A narrower slice has no room for a label.
const MIN_LABELLED_WIDTH = 34;
// A sparse slice is faint, but must stay visible.
const MIN_SLICE_ALPHA = 0.25;
// A fainter slice shows mostly the page behind it, so its label takes the page's ink.
const MIN_SOLID_DENSITY = 0.7;

/** Returns the rows of the picture: a heading for each group, and then its lanes. */
export function layOutLanes(groups) {
  let top = RULER_HEIGHT;
  return groups
    .flatMap((group) => [{ heading: group.name }, ...group.lanes.map((lane) => ({ group, lane }))])
    .map((row, i) => {
      if (row.heading !== undefined && i > 0) top += 6;
      const placed = { ...row, top, height: LANE_HEIGHT };
      top += LANE_HEIGHT;
      return placed;
    });
}

/** Returns the width of the column of lanes' names, which is narrower on a phone. */
export function gutterFor(width) {
  return width < 560 ? 76 : 130;
}

function labelColour(colour, hue, density) {
  if (hue === "pale" || density < MIN_SOLID_DENSITY) return colour("ink");
  return DARK_HUES.has(hue) ? "#fff" : "#000";
}

/** Blends slices thinner than a pixel, so that a busy stretch looks busier than a sparse one. */
function paintLane(context, colour, { lane, top }, x, [left, right]) {
  for (const slice of lane.slices) {
    const [from, to] = [Math.max(left, x(slice.start)), Math.min(right, x(slice.end))];
    if (to <= from) continue;
    const { hue, label } = slice.name;
    const density = slice.busy / (slice.end - slice.start);
    context.globalAlpha = Math.max(MIN_SLICE_ALPHA, Math.min(1, density));
    context.fillStyle = colour(hue);
    context.fillRect(from, top + 1, Math.max(0.6, to - from - (to - from > 4 ? 1 : 0)), 18);
    context.globalAlpha = 1;
    if (to - from < MIN_LABELLED_WIDTH) continue;
    context.fillStyle = labelColour(colour, hue, density);
    const text = slice.count > 1 ? `${label} +${slice.count - 1}` : label;
    context.fillText(fitText(text, to - from - 7), from + 3, top + 11);
  }
}

export function paintLanes(canvas, rows, view, width, chosen) {
  const height = (rows.at(-1)?.top ?? RULER_HEIGHT) + LANE_HEIGHT + 2;
  const context = prepareCanvas(canvas, width, height);
  const colour = palette();
  const gutter = gutterFor(width);
  const on = scale({ unit: "time", whole: true }, view.from, view.to);
  const x = (time) => gutter + on.at(time) * (width - gutter);
  context.textAlign = "center";
  for (const tick of on.across(width - gutter)) {
    context.fillStyle = colour("faint");
    context.fillText(tick.text, gutter + tick.middle, 9);
    context.fillStyle = colour("rule");
    context.fillRect(gutter + tick.x, 18, 1, height);
  }
  context.textAlign = "left";
  for (const row of rows) {
    if (row.lane) {
      context.fillStyle = colour("faint");
      context.fillText(fitText(row.lane.name, gutter - 12), 8, row.top + 11);
      paintLane(context, colour, row, x, [gutter, width]);
    } else {
      context.fillStyle = colour("wash");
      context.fillRect(0, row.top, width, LANE_HEIGHT - 1);
      context.fillStyle = colour("ink");
      context.fillText(fitText(row.heading, width - 8), 4, row.top + 10);
    }
  }
  if (!chosen) return;
  const from = Math.max(gutter, x(chosen.slice.start));
  context.strokeStyle = colour("ink");
  context.lineWidth = 2;
  context.strokeRect(from, chosen.row.top + 1, Math.max(1, x(chosen.slice.end) - from), 18);
}
