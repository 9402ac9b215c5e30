// Horizontal bars: plain, stacked, or one within another.
import { axisRow, scale } from "./axis.js";
import { button, estimateKey, extent, html, legend } from "./dom.js";
import { format } from "./format.js";
import { tipListeners, useRovingFocus } from "./tip.js";

// A longer chart is folded, so that it does not push the rest of the page out of view.
const FIRST_BARS = 16;
const FIRST_PANELS = 6;

/** Returns a box from `from` to `to` on a scale. */
export function span(on, from, to, attributes) {
  const [left, right] = extent([from, to].map((value) => Math.max(0, on.at(value)) * 100));
  return html("i", { ...attributes, style: `left:${left}%;width:${right - left}%` });
}

/** Returns the first `count` of `items`, and a button that puts the others in its place. */
function folded(items, count, make, noun) {
  if (items.length <= count + 2) return items.map(make);
  const more = button(`Show ${items.length - count} more ${noun}`, () => {
    const last = more.previousElementSibling;
    more.replaceWith(...items.slice(count).map(make));
    const next = last.nextElementSibling;
    (next.querySelector(".row") ?? next).focus();
  });
  return [...items.slice(0, count).map(make), more];
}

/** Returns the parts of a bar, each with its start and end; and the end of the whole bar. */
function pieces(chart, bar) {
  let end = 0;
  const all = bar.parts.flatMap((value, i) => {
    if (value === null) return [];
    const start = end;
    end = chart.nested ? Math.max(end, value) : end + value;
    return [{ ...chart.parts[i], value, start, end }];
  });
  return [all, Math.max(end, bar.value + (bar.error ?? 0))];
}

function barRow(chart, bar, on, unit) {
  const [parts] = pieces(chart, bar);
  const look = bar.estimated ? "bar estimated" : "bar";
  const text = bar.note || format(bar.value, unit);
  const lines = [
    `${bar.label}: ${text}`,
    ...parts.map((part) => part.value > 0 && `${part.name}: ${format(part.value, unit)}`),
    bar.estimated && "estimated, not measured",
  ];
  const track = html(
    "div",
    { class: "track" },
    span(on, parts.at(-1)?.end ?? 0, Math.max(parts.at(-1)?.end ?? 0, bar.value), {
      class: chart.parts.length ? `${look} part` : look,
      "data-hue": chart.parts.length ? "grey" : "blue",
    }),
    parts.map(({ start, end, hue, value }) =>
      span(on, start, end, { class: `${look} part`, "data-hue": hue, "data-value": value }),
    ),
    bar.error && span(on, bar.value - bar.error, bar.value + bar.error, { class: "error" }),
  );
  return html(
    "div",
    { class: "row", tabindex: -1, "data-value": bar.value, ...tipListeners(lines) },
    html("div", { class: "label" }, bar.label),
    track,
    html("div", { class: "value" }, text.replace(/(?<!,) /g, "\u00a0")),
  );
}

function barPanel(chart, panel) {
  const [, most] = extent(panel.bars.map((bar) => pieces(chart, bar)[1]));
  const on = scale(panel.axis, 0, most);
  const axis = axisRow(panel.axis);
  axis.show(on);
  const make = (bar) => barRow(chart, bar, on, panel.axis.unit);
  const rows = html("div", { class: "rows" }, folded(panel.bars, FIRST_BARS, make, "bars"), axis);
  useRovingFocus(rows);
  return html("div", { class: "panel" }, panel.title && html("h3", {}, panel.title), rows);
}

export function barChart(chart) {
  const bars = chart.panels.flatMap((panel) => panel.bars);
  const used = chart.parts.filter((_, i) => bars.some((bar) => bar.parts[i] > 0));
  return [
    legend(used, bars.some((bar) => bar.estimated) && estimateKey()),
    folded(chart.panels, FIRST_PANELS, (panel) => barPanel(chart, panel), "charts"),
  ];
}
