// Lets a table be sorted, filtered, and opened to the rows that the terminal leaves out.
import { button, html } from "./dom.js";

// A shorter table can be read at a glance, and gets no filter.
const MIN_ROWS_TO_FILTER = 6;
// A longer table scrolls within its own box.
const MAX_ROWS_IN_FULL = 24;
const collator = new Intl.Collator("en", { numeric: true });

const MULTIPLES = {
  k: 1e3,
  M: 1e6,
  G: 1e9,
  KiB: 2 ** 10,
  MiB: 2 ** 20,
  GiB: 2 ** 30,
  TiB: 2 ** 40,
};

/** In a column of numbers, text such as "$0.25", "1.2M" or "64 MiB" counts as its number. */
function sortKey(cell) {
  if (cell.dataset.value) return Number(cell.dataset.value);
  const text = cell.textContent.trim();
  const [, digits, word] = text.match(/^\$?([-+]?\d[\d.]*(?:e[-+]?\d+)?) ?([A-Za-z]*)/) ?? [];
  if (!digits || !cell.matches(".n")) return text || null;
  return Number.parseFloat(digits) * (Object.hasOwn(MULTIPLES, word) ? MULTIPLES[word] : 1);
}

/** Compares two sort keys. Words come after numbers, and unknown keys last, whatever the `sign`. */
function inOrder(a, b, sign) {
  const rank = (key) => ["number", "string", "object"].indexOf(typeof key);
  if (rank(a) !== rank(b) || a === null) return rank(a) - rank(b);
  if (typeof a === "number") return sign * (a - b);
  return sign * collator.compare(a, b);
}

export function enhanceTable(table) {
  const body = table.tBodies[0];
  const all = [...body.rows];
  const rest = body.querySelector(".rest");
  const rows = all.filter((row) => row !== rest);
  const cut = new Set(rows.filter((row) => row.hidden));
  const headings = [...table.tHead.rows[0].cells];
  const state = { words: [], opened: false, column: -1, sign: 0 };
  const count = html("output");

  const refresh = () => {
    const whole = state.opened || state.sign !== 0 || state.words.length > 0;
    for (const row of rows) {
      const text = [...row.cells].map((cell) => cell.textContent.toLowerCase()).join(" ");
      if (whole) row.hidden = !state.words.every((word) => text.includes(word));
      else row.hidden = cut.has(row);
    }
    if (rest) rest.hidden = whole;
    more.hidden = !rest || (whole && !state.opened);
    more.textContent = state.opened ? "Show fewer" : `Show all ${rows.length}`;
    const found = rows.filter((row) => !row.hidden).length;
    count.textContent = state.words.length ? `${found} of ${rows.length} rows` : "";
    table.parentElement.classList.toggle("long", found > MAX_ROWS_IN_FULL);
  };
  const more = button("", () => {
    state.opened = !state.opened;
    refresh();
  });

  /** A click sorts with the largest first, or from A; the next reverses that; a third undoes it. */
  const sort = (column) => {
    const first = headings[column].matches(".n") ? -1 : 1;
    if (column !== state.column || state.sign === 0) state.sign = first;
    else if (state.sign === first) state.sign = -first;
    else state.sign = 0;
    state.column = column;
    for (const heading of headings) heading.removeAttribute("aria-sort");
    if (state.sign) headings[column].ariaSort = state.sign > 0 ? "ascending" : "descending";
    const keys = new Map(all.map((row) => [row, sortKey(row.cells[column])]));
    const order = (a, b) => (state.sign ? inOrder(keys.get(a), keys.get(b), state.sign) : 0);
    body.append(...[...all].sort(order));
    refresh();
  };
  headings.forEach((heading, column) => {
    if (rows.length < 2 || !heading.textContent) return;
    heading.replaceChildren(button(heading.textContent));
    heading.addEventListener("click", () => sort(column));
  });

  const input = ({ target }) => {
    state.words = target.value.toLowerCase().split(/\s+/).filter(Boolean);
    refresh();
  };
  if (rows.length < MIN_ROWS_TO_FILTER && !rest) return;
  const filter = html("input", {
    type: "search",
    placeholder: "Filter",
    "aria-label": "Filter the rows",
    input,
  });
  table.parentElement.before(html("div", { class: "controls" }, filter, more, count));
  refresh();
}
