// Draws a figure from pages/plotting.py. Every zoom asks the server again, so it shows the true samples.

import { askedBy, fitted, parsed, render } from "./figures.js";

const root = document.getElementById("timeline");
const plot = root.querySelector(".plot");
const headings = root.querySelector(".headings");
const status = document.getElementById("timeline-status");

let view = null; // [from, to] in seconds
let shown = null; // a Set of series ids
let durationS = null;
let shortestS = null;
let startMs = null; // when the axis shows clock time
let zone = null;
let pending = null;
let plotly = null;

// The page only fetches it. Running it holds everything else up, for seconds on a first visit.
function runPlotly() {
  return (plotly ??= new Promise((onload, onerror) => {
    const src = document.getElementById("plotly").href;
    document.head.append(Object.assign(document.createElement("script"), { src, onload, onerror }));
  }));
}

export async function load() {
  pending?.abort();
  const request = (pending = new AbortController());
  const url = new URL(root.dataset.url, location.href);
  const asked = view ? { from_s: view[0], to_s: view[1] } : {};
  if (shown?.size) asked.show = [...shown];
  if ("fitsWidth" in root.dataset) asked.points = Math.min(Math.max(root.clientWidth, 200), 2000);
  for (const [name, value] of Object.entries(asked)) url.searchParams.set(name, value);
  root.ariaBusy = "true";
  try {
    const response = await fetch(url, { signal: request.signal });
    if (!response.ok) throw new Error(response.statusText);
    const figure = parsed(await response.text());
    if (figure.outline) await drawOutline(figure);
    await runPlotly();
    request.signal.throwIfAborted();
    await draw(figure);
    describe(figure);
    status.textContent = `Showing ${viewInWords()}.`;
    root.dispatchEvent(new CustomEvent("viewchange", { detail: view }));
  } catch {
    if (request.signal.aborted) return;
    status.textContent = "The signals could not be loaded. Reload the page to try again.";
  }
  root.ariaBusy = "false";
}

export function clockTime(seconds) {
  if (startMs === null) return null;
  const moment = new Date(Math.round(startMs + seconds * 1000));
  // Swedish writes dates and times in the ISO order.
  return moment.toLocaleString("sv-SE", { timeZone: zone }) + moment.toISOString().slice(-5, -1);
}

// Where on the axis a time lies, given in seconds since 1970.
export function secondsAt(epochS) {
  return epochS - startMs / 1000;
}

function viewInWords() {
  const length = view[1] - view[0] < 60 ? 23 : shortestS < 3600 ? 19 : 16;
  if (startMs === null) return `${view[0].toFixed(2)} to ${view[1].toFixed(2)} s`;
  const [from, to] = view.map((seconds) => clockTime(seconds).slice(0, length));
  return `${from} to ${to.slice(0, 10) === from.slice(0, 10) ? to.slice(11) : to} ${zone}`;
}

// The same lines as SVG, from pages/figure_outline.py.
async function drawOutline(figure) {
  root.insertAdjacentHTML("beforeend", figure.outline);
  describe(figure);
  if (!document.hidden) await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
  root.dispatchEvent(new CustomEvent("outlined"));
}

async function draw(figure) {
  const first = !plot.layout;
  await render(plot, figure);
  if (!first) return;
  plot.on("plotly_relayout", (change) => {
    if (Object.keys(change).some((key) => key.includes(".range"))) zoom(...plot.layout.xaxis.range);
  });
  plot.on("plotly_doubleclick", () => zoom(0, durationS));
  document.getElementById("timeline-tools").hidden = false;
}

function describe(figure) {
  durationS = figure.duration_s;
  startMs = figure.start_ms ?? null;
  if (shown === null) {
    shortestS = figure.shortest_s ?? 0.1;
    zone = figure.zone;
    view = figure.view;
    shown = new Set(figure.headings.flatMap((h) => h.keys.filter((k) => k.shown).map((k) => k.id)));
  }
  // Headings with buttons stay, so that the one just pressed keeps the focus.
  if (!headings.querySelector("button")) headings.replaceChildren(...figure.headings.map(heading));
  headings.querySelectorAll("h3").forEach((h3, index) => (h3.textContent = figure.headings[index].title));
}

function heading({ title, bottom_px, keys, notes }) {
  const box = Object.assign(document.createElement("div"), { className: "heading" });
  box.style.top = `${bottom_px - 78}px`;
  box.append(document.createElement("h3"));
  if (keys.length) {
    const row = Object.assign(document.createElement("div"), { className: "keys", role: "group", ariaLabel: title });
    row.append(...keys.map(toggle));
    box.append(row);
  }
  if (notes.length) {
    const row = Object.assign(document.createElement("div"), { className: "notes" });
    row.append(...notes.map(note));
    box.append(row);
  }
  return box;
}

function note({ label, hint = "", tone }) {
  const className = tone ? `shaded is-${tone}` : "";
  return Object.assign(document.createElement("span"), { textContent: label, title: hint, className });
}

function toggle({ id, label, colour, dash }) {
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: label });
  button.style.setProperty("--swatch", `3px ${dash === "dot" ? "dotted" : "solid"} ${colour}`);
  button.ariaPressed = shown.has(id);
  button.addEventListener("click", () => {
    if (!shown.delete(id)) shown.add(id);
    button.ariaPressed = shown.has(id);
    load();
  });
  return button;
}

export function zoom(fromS, toS) {
  view = fitted(fromS, toS, shortestS, durationS);
  load();
}

for (const button of document.querySelectorAll("#timeline-tools button")) {
  button.addEventListener("click", () => zoom(...askedBy(button, view, durationS)));
}
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", load);
load();
if (!("outlineFirst" in root.dataset)) runPlotly();
