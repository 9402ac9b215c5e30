// Draws the page's charts, makes its tables interactive, and adds the button for the theme.
import { barChart } from "./bars.js";
import { button } from "./dom.js";
import { heatmapChart } from "./heatmap.js";
import { lanesChart } from "./lanes.js";
import { plotChart } from "./plot.js";
import { enhanceTable } from "./tables.js";
import { waterfallChart } from "./waterfall.js";

const CHARTS = {
  bars: barChart,
  heatmap: heatmapChart,
  lanes: lanesChart,
  plot: plotChart,
  waterfall: waterfallChart,
};

function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const apply = (dark) => {
    root.dataset.theme = dark ? "dark" : "light";
    toggle.textContent = dark ? "Light theme" : "Dark theme";
    document.dispatchEvent(new Event("theme"));
  };
  const toggle = button("", () => apply(root.dataset.theme !== "dark"));
  system.addEventListener("change", () => apply(system.matches));
  apply(system.matches);
  return toggle;
}

document.querySelector("header").append(themeButton());
document.querySelectorAll("table").forEach(enhanceTable);
for (const source of document.querySelectorAll("figure > script")) {
  const chart = JSON.parse(source.textContent);
  source.before(...CHARTS[chart.kind](chart).flat().filter(Boolean));
}

// A notebook sizes the page's frame to fit it.
if (parent !== window) {
  const tell = () => parent.postMessage({ laptimeHeight: document.body.offsetHeight }, "*");
  new ResizeObserver(tell).observe(document.body);
  addEventListener("message", tell);
}
