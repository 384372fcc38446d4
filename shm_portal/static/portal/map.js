// An earthquake's map: its data, its view, and what the pointer and keys do to it.

import { draw, gather, pixel, project } from "./map-drawing.js";

const RELOAD_MS = 9000;
const SCALES = [300, 2 ** 27];
const CLOSEST_FIT = 2 ** 22; // about 3 km across, for a single structure
const KEPT_TILES = 300;

const map = document.getElementById("map");
const canvas = map.querySelector("canvas");
const tip = map.querySelector(".tip");
const caption = map.querySelector(".caption");
const view = { x: 0.5, y: 0.5, scale: SCALES[0], width: 0, height: 0 };
const images = new Map();
let data, frame, loadedAt;
let isMoved = false; // once it is, new data leaves the view alone

async function load() {
  loadedAt = performance.now();
  try {
    const response = await fetch(map.dataset.url, { signal: AbortSignal.timeout(15000) });
    data = await response.json();
  } catch {
    caption.textContent = "The map could not be updated, and may be out of date.";
    return;
  }
  const sites = data.sites.map(([longitude, latitude, damageClass, slug, name, isProvisional, isChanged], index) => (
    { ...(latitude === null ? {} : project(longitude, latitude)), damageClass, slug, name, isProvisional, isChanged, rank: index + 1 }
  ));
  data.places = sites.filter((site) => "x" in site);
  data.centre = data.epicentre && project(...data.epicentre);
  gather(data.centre ? [...data.places, data.centre] : data.places);
  caption.textContent = described(sites.filter((site) => !("x" in site)));
  map.classList.toggle("blank", !data.places.length && !data.centre);
  redraw();
}

function described(unplaced) {
  const figure = (count) => count.toLocaleString("en");
  const ringed = data.places.some((place) => place.isProvisional) ? " A dashed ring marks a provisional class." : "";
  const dotted = data.places.some((place) => place.isChanged) ? " A Δ marks a change that the weather does not explain." : "";
  const shown = `${figure(data.places.length)} on the map${data.is_filtered ? ", as filtered" : "; numbers are places in the list"}.${ringed}${dotted}`;
  if (!unplaced.length) return shown;
  const byClass = Object.keys(data.looks)
    .map((name) => [name, unplaced.filter((site) => site.damageClass === name).length])
    .filter(([, count]) => count)
    .map(([name, count]) => `${figure(count)} ${name}`);
  return `${shown} ${figure(unplaced.length)} ${unplaced.length > 1 ? "have" : "has"} no position: ${byClass.join(", ")}.`;
}

function around(places) {
  const [[west, east], [north, south]] = ["x", "y"].map((axis) => (
    places.reduce(([low, high], place) => [Math.min(low, place[axis]), Math.max(high, place[axis])], [Infinity, -Infinity])
  ));
  const scale = Math.min(CLOSEST_FIT, (view.width - 60) / (east - west), (view.height - 70) / (south - north));
  return { x: (west + east) / 2, y: (north + south) / 2, scale };
}

// A distant epicentre would squeeze the structures into a dot, and is left out.
function fit() {
  const places = data.centre ? [...data.places, data.centre] : data.places;
  if (!places.length) return;
  const [all, own] = [around(places), around(data.places.length > 1 ? data.places : places)];
  Object.assign(view, all.scale > own.scale / 3 ? all : own);
}

function paint() {
  Object.assign(view, { width: canvas.clientWidth, height: canvas.clientHeight });
  if (!data || !view.width) return;
  if (!isMoved) fit();
  draw(canvas, view, data, tileAt);
}

function redraw() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(paint);
}

function tileAt(z, x, y) {
  const url = data.tile_url.replace("{z}", z).replace("{x}", x).replace("{y}", y);
  if (!images.has(url)) {
    if (images.size > KEPT_TILES) images.delete(images.keys().next().value);
    // Tile servers ask who is calling. They are told the portal's host, and not the page.
    images.set(url, Object.assign(new Image(), { referrerPolicy: "origin", onload: redraw, src: url }));
  }
  return images.get(url);
}

function pan(rightPx, downPx) {
  view.x -= rightPx / view.scale;
  view.y = Math.max(0, Math.min(1, view.y - downPx / view.scale));
  isMoved = tip.hidden = true;
  redraw();
}

function zoom(factor, x = view.width / 2, y = view.height / 2) {
  const [right, down] = [x - view.width / 2, y - view.height / 2];
  pan(-right, -down);
  view.scale = Math.max(SCALES[0], Math.min(SCALES[1], view.scale * factor));
  pan(right, down);
}

// Of the marks right under the pointer, the one on top; else the nearest within reach.
function placeAt({ offsetX, offsetY, pointerType }) {
  let [found, nearest] = [undefined, pointerType === "touch" ? 22 : 11];
  for (const place of data?.places ?? []) {
    const [x, y] = pixel(place, view);
    const apart = Math.hypot(x - offsetX, y - offsetY);
    if (apart < 5) return place;
    if (apart < nearest) [found, nearest] = [place, apart];
  }
  return found;
}

function point(place) {
  tip.hidden = !place;
  canvas.classList.toggle("pointing", Boolean(place));
  if (!place) return;
  tip.href = data.structure_url.replace("SLUG", place.slug);
  tip.textContent = `${data.is_filtered ? "" : `${place.rank}. `}${place.name}: ${data.looks[place.damageClass].word}${place.isProvisional ? ", provisional" : ""}${place.isChanged ? ", changed" : ""}`;
}

const pointers = new Map();
let draggedPx = 0;
canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, event);
  draggedPx = 0;
});
canvas.addEventListener("pointermove", (event) => {
  const last = pointers.get(event.pointerId);
  if (!last) return point(placeAt(event));
  const [right, down] = [event.clientX - last.clientX, event.clientY - last.clientY];
  const other = [...pointers.values()].find((pointer) => pointer !== last);
  const fromOther = ({ clientX, clientY }) => Math.hypot(clientX - other.clientX, clientY - other.clientY) || 1;
  pointers.set(event.pointerId, event);
  draggedPx += Math.hypot(right, down);
  if (other) zoom(fromOther(event) / fromOther(last));
  pan(right / pointers.size, down / pointers.size);
});
for (const kind of ["pointerup", "pointercancel"]) canvas.addEventListener(kind, (event) => pointers.delete(event.pointerId));
// A finger cannot hover, so a tap shows the name first.
canvas.addEventListener("click", (event) => {
  if (draggedPx > 5) return;
  point(placeAt(event));
  if (!tip.hidden && event.pointerType !== "touch") location.assign(tip.href);
});
// The wheel scrolls the page until the map has been clicked or tabbed to.
canvas.addEventListener("wheel", (event) => {
  if (document.activeElement !== canvas && !event.ctrlKey) return;
  event.preventDefault();
  zoom(1.25 ** -Math.sign(event.deltaY), event.offsetX, event.offsetY);
});
canvas.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: [50, 0], ArrowRight: [-50, 0], ArrowUp: [0, 50], ArrowDown: [0, -50] }[event.key];
  const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey || !(step || factor)) return;
  event.preventDefault();
  if (step) pan(...step);
  else zoom(factor);
});
for (const button of map.querySelectorAll("[data-zoom]")) button.addEventListener("click", () => zoom(Number(button.dataset.zoom)));
map.querySelector("[data-fit]").addEventListener("click", () => {
  isMoved = false;
  redraw();
});

new ResizeObserver(redraw).observe(canvas);
for (const query of ["print", "(prefers-color-scheme: dark)"]) matchMedia(query).addEventListener("change", paint);
document.addEventListener("refreshed", () => performance.now() - loadedAt > RELOAD_MS && load());
load();
