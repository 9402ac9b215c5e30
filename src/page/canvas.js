// Drawing and measuring text on a canvas, in the page's own font and colours.

const ruler = document.createElement("canvas").getContext("2d");
const FONT = "12px system-ui, sans-serif";
ruler.font = FONT;

export function textWidth(text) {
  return ruler.measureText(text).width;
}

/** `text`, cut to `width` pixels if need be; nothing if too little would be left. */
export function fitted(text, width) {
  if (textWidth(text) <= width) return text;
  const letters = [...text];
  let count = Math.min(letters.length, Math.floor(width / 4));
  const cut = () => `${letters.slice(0, count).join("")}…`;
  while (count >= 3 && textWidth(cut()) > width) count -= Math.ceil(count / 16);
  return count < 3 ? "" : cut();
}

/** A function that gives the present value of a colour in page.css. */
export function palette() {
  const style = getComputedStyle(document.documentElement);
  const known = {};
  return (name) => (known[name] ??= style.getPropertyValue(`--${name}`));
}

/** Clears and sizes `canvas`, for drawing in CSS pixels. */
export function pen(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.height = `${height}px`;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = FONT;
  context.textBaseline = "middle";
  return context;
}
