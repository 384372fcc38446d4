// The monitoring pages: changes the series that is drawn, and the period being chosen, in place.

import { clockTime, load, secondsAt, zoom } from "./timeline.js";

const HOUR_S = 3600;
const LEAST_MARGIN_H = 14 * 24; // shown on each side of an alarm
const root = document.getElementById("timeline");
const plot = root.querySelector(".plot");
const period = document.getElementById("period");
let pending = null;

// Puts the values in the page's address and the plots', and takes one part from the page there.
async function ask(values, partId) {
  const [page, plots] = [location.href, root.dataset.url].map((address) => {
    const url = new URL(address, location.href);
    for (const [name, value] of Object.entries(values)) url.searchParams.set(name, value);
    return url;
  });
  history.replaceState(null, "", page);
  root.dataset.url = plots;
  load();
  if (!partId) return;
  pending?.abort();
  const { signal } = (pending = new AbortController());
  const part = document.getElementById(partId);
  try {
    const text = await (await fetch(page, { signal })).text();
    part.replaceChildren(...new DOMParser().parseFromString(text, "text/html").getElementById(partId).childNodes);
  } catch {
    if (!signal.aborted) part.textContent = "This could not be loaded. Reload the page to try again.";
  }
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-series]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || !plot.layout) return;
  event.preventDefault();
  const { series, hours } = link.dataset;
  for (const row of document.querySelectorAll("#overview a")) row.ariaCurrent = row.dataset.series === series || null;
  ask({ series }, "about");
  if (hours) {
    const [first, last] = hours.split(",").map(Number);
    const margin = Math.max(last - first, LEAST_MARGIN_H);
    zoom(secondsAt((first - margin) * HOUR_S), secondsAt((last + margin / 2) * HOUR_S));
  }
  plot.closest(".card").scrollIntoView({ block: "nearest" });
});

function askPeriod() {
  ask({ healthy_from: period.healthy_from.value, healthy_until: period.healthy_until.value }, "coverage");
}

document.addEventListener("change", ({ target }) => {
  if (target.id === "drawn") ask({ series: target.value });
  if (target.type === "date") askPeriod();
});

// A refresh must not take away a review that is being written.
document.addEventListener("input", ({ target }) => target.closest("[data-live]")?.removeAttribute("data-live"));

const answer = () => document.getElementById("live")?.textContent;
let drawnFor = answer();
document.addEventListener("refreshed", () => {
  // Until someone chooses a series, the page opens on the most changed, which may be another now.
  const series = document.querySelector("#overview [aria-current]")?.dataset.series;
  const plots = new URL(root.dataset.url, location.href);
  const isOther = series && series !== plots.searchParams.get("series") && !new URL(location.href).searchParams.has("series");
  if (isOther) {
    plots.searchParams.set("series", series);
    root.dataset.url = plots;
  }
  if (isOther || drawnFor !== answer()) load();
  drawnFor = answer();
});

function listen() {
  const pointer = document.getElementById("pointer-time");
  plot.on("plotly_hover", ({ points }) => (pointer.textContent = `Pointer at ${clockTime(points[0].x).slice(0, 16)}.`));
  plot.on("plotly_unhover", () => (pointer.textContent = ""));
  plot.on("plotly_selected", (selection) => {
    if (!selection?.range) return;
    const days = selection.range.x.map((seconds) => clockTime(seconds).slice(0, 10)).sort();
    [period.healthy_from.value, period.healthy_until.value] = days;
    askPeriod();
  });
}
root.addEventListener("viewchange", listen, { once: true });
