// Draws the record's timeline. Every zoom asks the server again, so it shows the true samples.

const root = document.getElementById("timeline");
const plot = root.querySelector(".plot");
const headings = root.querySelector(".headings");
const status = document.getElementById("timeline-status");
const SHORTEST_S = 0.1;

let view = null; // [from, to] in seconds
let shown = null; // a Set of series ids
let durationS = null;
let pending = null;

function withColours(key, value) {
  const isUsersText = key === "name" || key === "label";
  const variable = typeof value === "string" && !isUsersText && /^var\((--[\w-]+)\)$/.exec(value);
  return variable ? getComputedStyle(root).getPropertyValue(variable[1]).trim() : value;
}

async function load() {
  pending?.abort();
  const request = (pending = new AbortController());
  const url = new URL(root.dataset.url, location.href);
  if (view) url.search = new URLSearchParams({ from_s: view[0], to_s: view[1], show: [...shown] });
  root.ariaBusy = "true";
  try {
    const response = await fetch(url, { signal: request.signal });
    if (!response.ok) throw new Error(response.statusText);
    await draw(JSON.parse(await response.text(), withColours));
    status.textContent = `Showing ${view[0].toFixed(2)} to ${view[1].toFixed(2)} s.`;
  } catch {
    if (request.signal.aborted) return;
    status.textContent = "The signals could not be loaded. Reload the page to try again.";
  }
  root.ariaBusy = "false";
}

async function draw(figure) {
  const first = view === null;
  // On a touch screen, a drag must still scroll the page.
  figure.layout.dragmode = matchMedia("(pointer: coarse)").matches ? false : "zoom";
  figure.layout.font.family = getComputedStyle(root).fontFamily;
  const config = { displayModeBar: false, responsive: true, doubleClick: false, showTips: false };
  plot.style.height = `${figure.layout.height}px`;
  await Plotly.react(plot, figure.data, figure.layout, config);
  if (first) {
    durationS = figure.duration_s;
    view = [0, durationS];
    shown = new Set(figure.headings.flatMap((h) => h.keys.filter((k) => k.shown).map((k) => k.id)));
    plot.on("plotly_relayout", (change) => {
      if (Object.keys(change).some((key) => key.includes(".range"))) zoom(...plot.layout.xaxis.range);
    });
    plot.on("plotly_doubleclick", () => zoom(0, durationS));
    headings.replaceChildren(...figure.headings.map(heading));
    document.getElementById("timeline-tools").hidden = false;
  }
  headings.querySelectorAll("h3").forEach((h3, index) => (h3.textContent = figure.headings[index].title));
}

function heading({ title, bottom_px, keys }) {
  const box = Object.assign(document.createElement("div"), { className: "heading" });
  box.style.top = `${bottom_px - 56}px`;
  box.append(document.createElement("h3"));
  if (keys.length) {
    const row = Object.assign(document.createElement("div"), { className: "keys", role: "group", ariaLabel: title });
    row.append(...keys.map(toggle));
    box.append(row);
  }
  return box;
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

function zoom(fromS, toS) {
  const widthS = Math.min(Math.max(toS - fromS, SHORTEST_S), durationS);
  const startS = Math.min(Math.max((fromS + toS - widthS) / 2, 0), durationS - widthS);
  view = [startS, startS + widthS];
  load();
}

for (const button of document.querySelectorAll("#timeline-tools button")) {
  button.addEventListener("click", () => {
    const { scale = 1, shift = 0 } = button.dataset;
    const widthS = view[1] - view[0];
    const middleS = view[0] + widthS * (0.5 + Number(shift));
    const halfS = Math.min(widthS * scale, durationS) / 2;
    zoom(middleS - halfS, middleS + halfS);
  });
}
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", load);
load();
