// Points and lines against two axes.
import { axisTitle, scale } from "./axis.js";
import { fitText, textWidth } from "./canvas.js";
import { clamp, estimateKey, extent, html, keepDrawn, svg } from "./dom.js";
import { format } from "./format.js";
import { hideTip, mouseLeft, onKeys, pointIn, showTip } from "./tip.js";

// Series differ in shape as well as in colour.
const SHAPES = [
  "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0",
  "M-4-4h8v8h-8z",
  "M0-5.5l5 9h-10z",
  "M0-5.5l5.5 5.5l-5.5 5.5l-5.5-5.5z",
  "M0 5.5l5-9h-10z",
];
// More marks would hide the line itself.
const MAX_MARKS_ON_LINE = 40;
// A series with more points has marks of half the size, so that they overlap less.
const MAX_FULL_SIZE_MARKS = 150;
// In pixels. A pointer this near to a point is on it.
const POINT_REACH = 60;

/** Returns the range of an axis, with a margin so that no point lies on its edge. */
function plotRange(axis, values) {
  const [least, most] = extent(values);
  if (axis.log) return [least / 1.6, most * 1.6];
  const from = axis.from_zero ? Math.min(least, 0) : least;
  const margin = (most - from) * 0.05 || 1;
  return [axis.from_zero && from === 0 ? 0 : from - margin, most + margin];
}

function hasMarks(series) {
  return (
    series.style === "dots" ||
    (series.style === "line" && series.points.length <= MAX_MARKS_ON_LINE)
  );
}

function mark(series, x, y, attributes) {
  const size = series.points.length > MAX_FULL_SIZE_MARKS ? 0.5 : 1;
  const transform = `translate(${x} ${y}) scale(${size})`;
  return svg("path", { d: series.shape, class: "mark", transform, ...attributes });
}

/** Each point is a column that reaches half way to its neighbours, on the series below it. */
function stackedArea({ points, hue, name }) {
  const between = (i, k) => (points[i].left + (points[k] ?? points[i]).left) / 2;
  const edge = (key) =>
    points.flatMap((point, i) => [i - 1, i + 1].map((k) => [between(i, k), point[key]]));
  const d = `M${[...edge("top"), ...edge("bottom").reverse()].join("L")}z`;
  return svg("g", { "data-hue": hue, "data-series": name }, svg("path", { d, class: "stacked" }));
}

function seriesMarks(series) {
  if (series.style === "stacked") return stackedArea(series);
  const d = series.points.map(({ left, top }, i) => {
    if (i === 0) return `M${left} ${top}`;
    return series.style === "stairs" ? `H${left}V${top}` : `L${left} ${top}`;
  });
  const pointMark = (point) =>
    mark(series, point.left, point.top, {
      class: point.estimated ? "mark estimated" : "mark",
      "data-x": point.x,
      "data-y": point.y,
    });
  const marks = hasMarks(series) && series.points.map(pointMark);
  const line = series.style !== "dots" && svg("path", { d: d.join(""), class: series.style });
  return svg("g", { "data-hue": series.hue, "data-series": series.name }, line, marks);
}

/** Returns small boxes along a series' line for names to avoid, unless it has too many points. */
function boxesAlong({ style, points }) {
  if (style === "dots" || points.length > MAX_MARKS_ON_LINE) return [];
  return points.slice(1).flatMap((to, i) => {
    const from = points[i];
    const count = Math.ceil(Math.hypot(to.left - from.left, to.top - from.top) / 6);
    return Array.from({ length: count }, (_, k) => {
      const [x, y] = ["left", "top"].map((key) => from[key] + ((to[key] - from[key]) * k) / count);
      return [x - 1, y - 1, x + 1, y + 1];
    });
  });
}

/** Each name goes beside its point, where it covers no point, line or name; or is left out. */
function pointNames(chart, points, frame) {
  const taken = points.map(({ left, top }) => [left - 5, top - 5, left + 5, top + 5]);
  taken.push(...chart.series.flatMap(boxesAlong));
  const isFree = ([x1, y1, x2, y2]) =>
    x1 >= frame.left + 2 &&
    x2 <= frame.right &&
    y1 >= 0 &&
    y2 <= frame.bottom &&
    taken.every((box) => x2 <= box[0] || x1 >= box[2] || y2 <= box[1] || y1 >= box[3]);
  return points
    .filter((point) => point.named)
    .flatMap(({ label, left, top }) => {
      const text = fitText(label, Math.min(420, frame.right * 0.7));
      const width = textWidth(text);
      const box = [-8, -22, 7, -38, 23, -54, 39]
        .flatMap((down) =>
          [left + 14, left - 14 - width, left - width / 2].map((x) => [x, top + down]),
        )
        .map(([x, y]) => [x, y, x + width, y + 15])
        .find(isFree);
      if (!box) return [];
      taken.push(box);
      const end = [clamp(left, box[0] - 2, box[2] + 2), clamp(top, box[1], box[3])];
      return [
        svg("path", { d: `M${left} ${top}L${end}`, class: "frame" }),
        svg("text", { x: box[0], y: box[1] + 12 }, text),
      ];
    });
}

function drawPlot(chart, points, picture, width) {
  const height = points.some((point) => point.named) ? clamp(width * 0.5, 260, 360) : 230;
  const along = (key) => {
    const values = chart.series.flatMap((series) => series.points.map((point) => point[key]));
    if (key === "y") values.push(...points.map((point) => point.y + point.base));
    return scale(chart[key], ...plotRange(chart[key], values));
  };
  const [x, y] = ["x", "y"].map(along);
  const levels = y.ticks(height / 50);
  const left = Math.max(0, ...levels.map((tick) => textWidth(tick.text))) + 10;
  const frame = { left, right: width - 6, top: 10, bottom: height - 22 };
  const up = (value) => frame.bottom - y.at(value) * (frame.bottom - frame.top);
  for (const point of chart.series.flatMap((series) => series.points)) {
    point.left = left + x.at(point.x) * (frame.right - left);
    point.top = up(point.y + point.base);
    point.bottom = up(point.base);
  }
  const rule = (d) => svg("path", { d, class: "grid" });
  const tickText = (text, at) => svg("text", { class: "tick", ...at }, text);
  picture.setAttribute("height", height);
  const names = pointNames(chart, points, frame);
  const parts = [
    ...levels.flatMap(({ value, text }) => [
      rule(`M${left} ${up(value)}H${frame.right}`),
      tickText(text, { x: left - 6, y: up(value) + 4, "text-anchor": "end" }),
    ]),
    ...x
      .across(frame.right - left)
      .flatMap((tick) => [
        rule(`M${left + tick.x} ${frame.top}V${frame.bottom}`),
        tickText(tick.text, { x: left + tick.middle, y: height - 3, "text-anchor": "middle" }),
      ]),
    svg("path", { d: `M${left} ${frame.top}V${frame.bottom}H${frame.right}`, class: "frame" }),
    ...names.filter((part) => part.matches("path")),
    ...chart.series.map(seriesMarks),
    ...names.filter((part) => part.matches("text")),
  ];
  picture.replaceChildren(...parts);
}

function plotLegend(chart, points) {
  const entry = (series) =>
    html(
      "li",
      {},
      svg(
        "svg",
        { width: 22, height: 14, "data-hue": series.hue },
        series.style !== "dots" &&
          svg("path", {
            d: series.style === "stacked" ? "M4 1h14v12H4z" : "M0 7H22",
            class: series.style,
          }),
        hasMarks(series) && mark({ ...series, points: [] }, 11, 7),
      ),
      series.name,
    );
  const named = chart.series.filter((series) => series.name && series.points.length);
  const hollow = points.some((point) => point.estimated) && estimateKey();
  return html("ul", { class: "legend" }, named.map(entry), hollow);
}

export function plotChart(chart) {
  let shapes = 0;
  let below = [];
  for (const series of chart.series) {
    series.shape = SHAPES[hasMarks(series) ? shapes++ % SHAPES.length : 0];
    series.points = series.points.filter(
      ({ x, y }) => x !== null && y !== null && (!chart.x.log || x > 0) && (!chart.y.log || y > 0),
    );
    for (const point of series.points) Object.assign(point, { series: series.name, base: 0 });
    if (series.style !== "stacked") continue;
    for (const [i, point] of below.entries()) series.points[i].base = point.base + point.y;
    below = series.points;
  }
  const points = chart.series
    .filter((series) => series.style !== "guide")
    .flatMap((series) => series.points);
  if (points.length === 0) return [];
  const ring = svg("circle", { r: 8, class: "ring" });
  let chosen = -1;
  const choose = (index) => {
    chosen = clamp(index, 0, points.length - 1);
    const point = points[chosen];
    ring.setAttribute("transform", `translate(${point.left} ${point.top})`);
    picture.append(ring);
    const lines = [
      point.label || point.series,
      ...["x", "y"].map((key) => `${chart[key].label}: ${format(point[key], chart[key].unit)}`),
      point.estimated && "estimated, not measured",
    ];
    showTip(lines, picture, point.left, point.top);
  };
  const leave = () => {
    ring.remove();
    hideTip();
  };
  const nearest = (event) => {
    const [x, y] = pointIn(picture, event);
    const distances = points.map(({ left, top }) => Math.hypot(left - x, top - y));
    const [least] = extent(distances);
    if (least < POINT_REACH) choose(distances.indexOf(least));
    else leave();
  };
  const picture = svg("svg", {
    class: "plot",
    tabindex: 0,
    role: "application",
    "aria-label": `${chart.title}. The left and right arrows go through the points.`,
    pointermove: nearest,
    pointerdown: nearest,
    pointerleave: (event) => mouseLeft(event) && leave(),
    blur: leave,
    keydown: onKeys({
      ArrowRight: () => choose(chosen + 1),
      ArrowLeft: () => choose(chosen - 1),
      Home: () => choose(0),
      End: () => choose(points.length),
    }),
  });
  const holder = html("div", {}, picture);
  keepDrawn(holder, (width) => drawPlot(chart, points, picture, width));
  return [
    plotLegend(chart, points),
    html("div", { class: "axis-title upright" }, `↑ ${axisTitle(chart.y)}`),
    holder,
    html("div", { class: "axis-title" }, axisTitle(chart.x)),
  ];
}
