// Keeps #live up to date, and any other element with an id and data-live. The data-every-ms of
// #live says how soon to look again. The document hears "refreshed" after each look.

const STEADY_MS = 700;
const LONGEST_WAIT_MS = 8000;
const CONTROLS = "a, button, summary, input, select, textarea, [tabindex]";

let touchedAt = -Infinity;
for (const kind of ["pointermove", "pointerdown"]) addEventListener(kind, () => (touchedAt = performance.now()));

async function refresh() {
  const live = document.getElementById("live");
  const stale = document.getElementById("stale");
  try {
    const response = await fetch(live.dataset.url ?? location.href, { signal: AbortSignal.timeout(15000) });
    if (response.status === 404) return location.reload(); // a drill that has ended, say
    if (!response.ok) throw new Error(response.statusText);
    if (response.redirected) return location.replace(response.url);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    await steadyHand();
    live.dataset.everyMs = page.getElementById("live").dataset.everyMs ?? "";
    for (const part of document.querySelectorAll("#live, [data-live]")) replace(part, page.getElementById(part.id));
    document.title = page.title;
    stale.hidden = true;
    document.dispatchEvent(new Event("refreshed"));
  } catch {
    stale.hidden = false;
  }
  schedule();
}

// A row that moved under the pointer would get the click that was meant for another.
async function steadyHand() {
  const until = performance.now() + LONGEST_WAIT_MS;
  while (performance.now() < Math.min(until, touchedAt + STEADY_MS)) await new Promise((done) => setTimeout(done, 100));
}

function replace(part, fresh) {
  // Leave an unchanged part alone, so that a selection or a screen reader keeps its place.
  if (fresh.textContent === part.textContent) return;
  const focused = part.contains(document.activeElement) && identity(document.activeElement);
  const opened = [...part.querySelectorAll("details[open] > summary")].map(identity);
  const scrolled = [...part.querySelectorAll(".scroll")].map((region) => region.scrollLeft);
  part.replaceChildren(...fresh.childNodes);
  for (const summary of part.querySelectorAll("summary")) summary.parentElement.open ||= opened.includes(identity(summary));
  part.querySelectorAll(".scroll").forEach((region, index) => (region.scrollLeft = scrolled[index] ?? 0));
  if (focused) [...part.querySelectorAll(CONTROLS)].find((control) => identity(control) === focused)?.focus({ preventScroll: true });
}

// What stays the same when a control's figures change.
function identity(control) {
  return control.cloneNode(control.matches("button, summary")).outerHTML;
}

function schedule() {
  const everyMs = Number(document.getElementById("live").dataset.everyMs);
  if (everyMs) setTimeout(refresh, everyMs);
}

schedule();
