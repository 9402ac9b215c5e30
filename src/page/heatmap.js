// A map of one quantity by row and column. Many rows are shown as bands, which open.
import { palette, prepareCanvas, textWidth } from "./canvas.js";
import { button, clamp, extent, html, keepDrawn } from "./dom.js";
import { format } from "./format.js";
import { hideTip, mouseLeft, onKeys, pointIn, showTip } from "./tip.js";

// More rows than these would not fit on a screen.
const MAX_BANDS = 32;
const MAX_PINNED = 8;
const BAND_HEIGHT = 18;
// The narrowest cells, in pixels, that have room for a value, and for the dash of an unknown one.
const MIN_WIDTH_FOR_VALUE = 56;
const MIN_WIDTH_FOR_DASH = 12;
// A hotter cell is too strong a background for the usual ink.
const MAX_HEAT_FOR_INK = 0.6;

function meanOfKnown(values) {
  const known = values.filter((value) => value !== null);
  return known.length ? known.reduce((sum, value) => sum + value) / known.length : null;
}

/** Returns bands of the rows from `first` up to `end`. A pinned row in a band also stands alone. */
function bandsOf(chart, first, end) {
  const size = Math.ceil((end - first) / MAX_BANDS);
  const band = (from, to) => ({
    from,
    to,
    label: to - from > 1 ? `${chart.rows[from]}–${chart.rows[to - 1]}` : chart.rows[from],
    pinned: to - from === 1 && chart.pinned.includes(from),
    cells: chart.columns.map((_, i) =>
      meanOfKnown(chart.cells.slice(from, to).map((row) => row[i])),
    ),
  });
  const pinned = chart.pinned
    .filter((row) => size > 1 && first <= row && row < end)
    .slice(0, MAX_PINNED);
  const bands = pinned.map((row) => band(row, row + 1));
  for (let from = first; from < end; from += size)
    bands.push(band(from, Math.min(end, from + size)));
  return bands;
}

function bandName(chart, band) {
  return band.pinned ? `${band.label} (${chart.pinned_as})` : band.label;
}

/** Paints the map, and returns where its cells lie. */
function paintHeatmap(canvas, chart, bands, width, most, chosen) {
  const bottom = bands.length * BAND_HEIGHT;
  const context = prepareCanvas(canvas, width, bottom + 20);
  const colour = palette();
  const left = Math.max(...bands.map((band) => textWidth(bandName(chart, band)))) + 10;
  const wide = (width - left) / chart.columns.length;
  const box = (row, column) => {
    const [from, to] = [column, column + 1].map((edge) => Math.round(left + edge * wide));
    return [from, row * BAND_HEIGHT, to - from - (wide > 6 ? 1 : 0), BAND_HEIGHT - 1];
  };
  const write = (text, x, y, align, ink = colour("faint")) => {
    Object.assign(context, { globalAlpha: 1, textAlign: align, fillStyle: ink });
    context.fillText(text, x, y);
  };
  const fillCell = (row, column, name, alpha) => {
    Object.assign(context, { globalAlpha: alpha, fillStyle: colour(name) });
    context.fillRect(...box(row, column));
  };
  bands.forEach((band, row) => {
    const y = (row + 0.5) * BAND_HEIGHT;
    write(bandName(chart, band), left - 6, y, "right");
    band.cells.forEach((value, column) => {
      const heat = most > 0 ? value / most : 0;
      if (value !== null) {
        fillCell(row, column, "wash", 1);
        fillCell(row, column, "heat", heat);
      }
      const text = value === null ? "–" : format(value, chart.axis.unit);
      if (wide < (value === null ? MIN_WIDTH_FOR_DASH : MIN_WIDTH_FOR_VALUE)) return;
      const ink = colour(heat > MAX_HEAT_FOR_INK ? "on-heat" : "ink");
      write(text, left + (column + 0.5) * wide, y, "center", ink);
    });
  });
  const room = extent(chart.columns.map(textWidth))[1] + 12;
  chart.columns.forEach((label, column) => {
    const x = left + (column + 0.5) * wide;
    if (column % Math.ceil(room / wide) || x + textWidth(label) / 2 > width) return;
    write(label, x, bottom + 11, "center");
  });
  Object.assign(context, { globalAlpha: 1, strokeStyle: colour("ink"), lineWidth: 2 });
  if (chosen) context.strokeRect(...box(...chosen));
  return { left, wide };
}

export function heatmapChart(chart) {
  const [, most] = extent(chart.cells.flat());
  let bands = bandsOf(chart, 0, chart.rows.length);
  let width = 0;
  let chosen = null;
  let place = null;
  const draw = () => {
    place = paintHeatmap(canvas, chart, bands, width, most, chosen);
  };
  const leave = () => {
    chosen = null;
    hideTip();
    draw();
  };
  const choose = (row, column) => {
    chosen = [clamp(row, 0, bands.length - 1), clamp(column, 0, chart.columns.length - 1)];
    const band = bands[chosen[0]];
    const value = band.cells[chosen[1]];
    const lines = [
      `${chart.row_noun} ${bandName(chart, band)}, ${chart.column_noun} ${chart.columns[chosen[1]]}`,
      `${chart.axis.label}: ${value === null ? "not known" : format(value, chart.axis.unit)}`,
      band.to - band.from > 1 && "The mean of this band. Click it, or press Enter, to open it.",
    ];
    draw();
    showTip(
      lines,
      canvas,
      place.left + (chosen[1] + 0.5) * place.wide,
      (chosen[0] + 0.5) * BAND_HEIGHT,
    );
  };
  const point = (event) => {
    const [x, y] = pointIn(canvas, event);
    if (place) choose(Math.floor(y / BAND_HEIGHT), Math.floor((x - place.left) / place.wide));
  };
  const show = (first, end) => {
    bands = bandsOf(chart, first, end);
    back.hidden = end - first === chart.rows.length;
    leave();
  };
  const open = () => {
    const band = bands[chosen?.[0]];
    if (band && band.to - band.from > 1) show(band.from, band.to);
  };
  const move = (down, right) => () => {
    if (chosen) choose(chosen[0] + down, chosen[1] + right);
    else choose(0, 0);
  };
  const back = button(`All ${chart.row_noun}s`, () => show(0, chart.rows.length), { hidden: "" });
  const canvas = html("canvas", {
    tabindex: 0,
    role: "application",
    "aria-label": `${chart.title}. The arrows go through the cells.`,
    pointermove: point,
    pointerdown: point,
    click: open,
    pointerleave: (event) => mouseLeft(event) && leave(),
    blur: leave,
    keydown: onKeys({
      ArrowRight: move(0, 1),
      ArrowLeft: move(0, -1),
      ArrowDown: move(1, 0),
      ArrowUp: move(-1, 0),
      Enter: open,
    }),
  });
  const holder = html("div", {}, canvas);
  keepDrawn(holder, (next) => {
    width = next;
    draw();
  });
  const range = [
    `${chart.axis.label}: 0`,
    html("i", { class: "ramp" }),
    format(most, chart.axis.unit),
  ];
  return [
    html("div", { class: "controls" }, range, back),
    html("div", { class: "axis-title upright" }, `↓ ${chart.row_noun}`),
    holder,
    html("div", { class: "axis-title" }, chart.column_noun),
  ];
}
