// The tooltip, which says what the pointer or the keyboard is on. Screen readers hear it too.
import { clamp, html } from "./dom.js";

const tip = html("div", { id: "tip", role: "status" });
document.body.append(tip);

let usingKeyboard = false;

export function hideTip() {
  tip.replaceChildren();
}

/** Returns whether the user moved the mouse off an element, and did not scroll it away by keys. */
export function mouseLeft(event) {
  return event.pointerType === "mouse" && !usingKeyboard;
}

/** Shows `lines` near a point whose `x` and `y` count from the corner of `node`. */
export function showTip(lines, node, x, y) {
  tip.replaceChildren(...lines.filter((line) => line).map((line) => html("div", {}, line)));
  const corner = node.getBoundingClientRect();
  const [left, top] = [corner.left + x, corner.top + y];
  const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
  const fitsBelow = top + 16 + tip.offsetHeight < innerHeight;
  tip.style.left = `${clamp(left + 12, 4, room) + scrollX}px`;
  tip.style.top = `${(fitsBelow ? top + 16 : top - 16 - tip.offsetHeight) + scrollY}px`;
}

/** Returns where a pointer's event lies within `node`. */
export function pointIn(node, event) {
  const corner = node.getBoundingClientRect();
  return [event.clientX - corner.left, event.clientY - corner.top];
}

/** Returns the listeners that show `lines` for an element. */
export function tipListeners(lines) {
  return {
    pointermove: (event) =>
      showTip(lines, event.currentTarget, ...pointIn(event.currentTarget, event)),
    focus: ({ target }) => showTip(lines, target, target.offsetWidth / 3, target.offsetHeight - 8),
    pointerleave: () => usingKeyboard || hideTip(),
    blur: hideTip,
  };
}

/** Returns a listener that calls the action named after the key, if there is one. */
export function onKeys(actions) {
  return (event) => {
    if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey)
      return;
    event.preventDefault();
    actions[event.key](event);
  };
}

/** Makes the rows in `list` one stop for Tab, within which the arrows move. */
export function useRovingFocus(list) {
  const rows = () => [...list.querySelectorAll(".row[tabindex]")];
  const move = (by) => (event) => rows()[rows().indexOf(event.target) + by]?.focus();
  list.addEventListener("keydown", onKeys({ ArrowDown: move(1), ArrowUp: move(-1) }));
  list.addEventListener("focusin", ({ target }) => {
    if (!target.matches(".row")) return;
    for (const row of rows()) row.tabIndex = row === target ? 0 : -1;
  });
  rows()[0]?.setAttribute("tabindex", 0);
}

document.addEventListener("keydown", (event) => {
  usingKeyboard = true;
  if (event.key === "Escape") hideTip();
});
document.addEventListener("pointermove", () => {
  usingKeyboard = false;
});
