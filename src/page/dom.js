// Makes elements. Strings only ever become text or attribute values, never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child));
  return node;
}

/** Makes an element. A function among its attributes is a listener. Empty children are left out. */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(label, click, attributes = {}) {
  return html("button", { type: "button", click, ...attributes }, label);
}

export function legend(keys, ...more) {
  const entry = ({ name, hue }) =>
    html("li", {}, html("i", { class: "swatch", "data-hue": hue }), name);
  return html("ul", { class: "legend" }, keys.map(entry), more);
}

export function estimateKey() {
  return html(
    "li",
    {},
    html("i", { class: "swatch estimated" }),
    "hollow: estimated, not measured",
  );
}

export function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

/** Returns the least and the greatest of any number of values. */
export function extent(values) {
  return values.reduce(
    ([least, most], value) => [Math.min(least, value), Math.max(most, value)],
    [Infinity, -Infinity],
  );
}

/** Calls `draw` with the width of `node`, and again when that or the theme changes. */
export function keepDrawn(node, draw) {
  let width = 0;
  new ResizeObserver(() => {
    if (node.clientWidth === width || node.clientWidth === 0) return;
    width = node.clientWidth;
    // Drawing changes heights, which must not happen while sizes are being observed.
    setTimeout(() => draw(width));
  }).observe(node);
  document.addEventListener("theme", () => width && draw(width));
}
