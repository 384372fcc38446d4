// Draws each plot of the Modes tab from the figure beside it. A zoom in time asks for the page again, with that period's detail.

import { parsed, render } from "./figures.js";

function go(changes) {
  const url = new URL(location.href);
  url.searchParams.delete("at");
  for (const [name, value] of Object.entries(changes)) url.searchParams.set(name, value);
  location.assign(url);
}

async function draw(plot) {
  const figure = parsed(plot.nextElementSibling.textContent);
  const isFirst = !plot.layout;
  await render(plot, figure);
  if (!isFirst) return;
  if (figure.first_hour === undefined) {
    plot.on("plotly_doubleclick", () => draw(plot));
    return;
  }
  const hour = (x) => figure.first_hour + Math.floor(x);
  plot.on("plotly_relayout", (change) => {
    if ("xaxis.range[0]" in change) go({ from: hour(change["xaxis.range[0]"]), to: hour(change["xaxis.range[1]"]) + 1 });
  });
  if (plot.closest(".tracked")) plot.on("plotly_click", ({ points }) => go({ at: hour(points[0].x) }));
}

const drawAll = () => document.querySelectorAll(".plot").forEach(draw);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
drawAll();
