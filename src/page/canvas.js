// Drawing and measuring text on a canvas, in the page's own font and colours.

const ruler = document.createElement("canvas").getContext("2d");
// Fewer letters than this before an ellipsis say nothing.
const MIN_LETTERS = 3;
const FONT = "12px system-ui, sans-serif";
ruler.font = FONT;

export function textWidth(text) {
  return ruler.measureText(text).width;
}

/** Returns `text`, cut to `width` pixels if need be; nothing if too little would be left. */
export function fitText(text, width) {
  if (textWidth(text) <= width) return text;
  const letters = [...text];
  let count = Math.min(letters.length, Math.floor(width / 4));
  const cut = () => `${letters.slice(0, count).join("")}…`;
  while (count >= MIN_LETTERS && textWidth(cut()) > width) count -= Math.ceil(count / 16);
  return count < MIN_LETTERS ? "" : cut();
}

/** Returns a function that gives the present value of a colour in page.css. */
export function palette() {
  const style = getComputedStyle(document.documentElement);
  const known = {};
  return (name) => (known[name] ??= style.getPropertyValue(`--${name}`));
}

/** Clears and sizes `canvas`, and returns a context that draws in CSS pixels. */
export function prepareCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = FONT;
  context.textBaseline = "middle";
  return context;
}
