// Amounts laid end to end, each of which opens to the amounts that make it up.
import { axisRow, scale } from "./axis.js";
import { span } from "./bars.js";
import { extent, html, legend } from "./dom.js";
import { format } from "./format.js";
import { onKeys, tipListeners, useRovingFocus } from "./tip.js";

// Changes that span a smaller share of the greatest value could hardly be seen on a scale from 0.
const MIN_RANGE_FROM_ZERO = 0.25;

/** Returns the rows that are in view, each with where it starts and ends. */
function unfolded(rows, start, depth) {
  let end = start;
  return rows.flatMap((row) => {
    const from = row.total ? 0 : end;
    end = from + row.value;
    const placed = [{ row, from, to: end, depth }];
    if (row.open) placed.push(...unfolded(row.rows, from, depth + 1));
    return placed;
  });
}

/** Changes that are small beside the totals are shown on a scale that does not begin at 0. */
function waterfallRange(placed) {
  const [least, most] = extent(
    placed.flatMap(({ row, from, to }) => (row.total ? to : [from, to])),
  );
  const range = most - least;
  // The margin leaves a quarter of the scale to the bars of the totals.
  if (range > 0 && range < most * MIN_RANGE_FROM_ZERO) return [least - range / 3, most];
  return [Math.min(least, 0), most];
}

function waterfallRow(chart, { row, from, to, depth }, on, toggle) {
  const text = format(row.value, row.total ? chart.axis.unit : chart.unit);
  const opens = row.rows.length > 0;
  const look = row.total && on.at(0) < 0 ? "bar cut" : "bar";
  return html(
    "div",
    {
      class: row.total ? "row total" : "row",
      role: "treeitem",
      tabindex: -1,
      "aria-level": depth + 1,
      "aria-expanded": opens ? String(Boolean(row.open)) : null,
      "data-value": row.value,
      style: `--depth:${depth}`,
      click: () => toggle(row, !row.open),
      keydown: onKeys({
        Enter: () => toggle(row, !row.open),
        " ": () => toggle(row, !row.open),
        ArrowRight: () => toggle(row, true),
        ArrowLeft: () => toggle(row, false),
      }),
      ...tipListeners([`${row.label}: ${text}`, row.detail]),
    },
    html("div", { class: "label" }, row.label),
    html(
      "div",
      { class: "track" },
      row.value !== 0 && span(on, from, to, { class: look, "data-hue": row.hue }),
    ),
    html("div", { class: "value" }, text),
  );
}

export function waterfallChart(chart) {
  const tree = html("div", { role: "tree", "aria-label": chart.title });
  const axis = axisRow(chart.axis);
  const draw = () => {
    const placed = unfolded(chart.rows, 0, 0);
    const on = scale(chart.axis, ...waterfallRange(placed));
    tree.replaceChildren(...placed.map((each) => waterfallRow(chart, each, on, toggle)));
    axis.show(on);
    return placed;
  };
  const toggle = (row, open) => {
    if (row.rows.length === 0) return;
    row.open = open;
    const position = draw().findIndex((each) => each.row === row);
    tree.children[position].focus();
  };
  draw();
  useRovingFocus(tree);
  return [legend(chart.keys), html("div", { class: "rows waterfall" }, tree, axis)];
}
