// Keeps the signals page's address, links and forms at the range that its plots show.

import { clockTime, zoom } from "./timeline.js";

const root = document.getElementById("timeline");
const plot = root.querySelector(".plot");
const pointer = document.getElementById("pointer-time");

function at(address, [from, to]) {
  const url = new URL(address);
  url.searchParams.set("from", from);
  url.searchParams.set("to", to);
  return url;
}

root.addEventListener("viewchange", ({ detail }) => {
  const view = detail.map((seconds) => Number(seconds.toFixed(6)));
  history.replaceState(null, "", at(location.href, view));
  for (const input of document.querySelectorAll("[data-edge]")) input.value = view[input.dataset.edge];
  for (const link of document.querySelectorAll("[data-keeps-view], #plots a[rel]")) link.href = at(link.href, view);
});

function listen() {
  plot.on("plotly_hover", ({ points }) => {
    const time = clockTime(points[0].x);
    pointer.textContent = time ? `Pointer at ${time}.` : "";
  });
  plot.on("plotly_unhover", () => (pointer.textContent = ""));
  for (const link of document.querySelectorAll("[data-zoom]")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      const range = new URL(link.href).searchParams;
      zoom(Number(range.get("from")), Number(range.get("to")));
      document.getElementById("plots").scrollIntoView();
    });
  }
}
root.addEventListener("viewchange", listen, { once: true });
