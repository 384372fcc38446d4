// Keeps the element #live up to date. Its data-every-ms says how soon to look again.

async function refresh() {
  const live = document.getElementById("live");
  const stale = document.getElementById("stale");
  try {
    const response = await fetch(live.dataset.url ?? location.href, { signal: AbortSignal.timeout(15000) });
    if (!response.ok) throw new Error(response.statusText);
    if (response.redirected) return location.replace(response.url);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    replace(live, page.getElementById("live"));
    document.title = page.title;
    stale.hidden = true;
  } catch {
    stale.hidden = false;
  }
  schedule();
}

function replace(live, fresh) {
  // Leave an unchanged page alone, so that a selection or a screen reader keeps its place.
  if (fresh.textContent === live.textContent) return;
  const controls = () => [...document.querySelectorAll("#live :is(a, button, summary)")];
  const focused = controls().find((control) => control === document.activeElement);
  live.dataset.everyMs = fresh.dataset.everyMs ?? "";
  live.replaceChildren(...fresh.childNodes);
  controls().find((control) => control.outerHTML === focused?.outerHTML)?.focus({ preventScroll: true });
}

function schedule() {
  const everyMs = Number(document.getElementById("live").dataset.everyMs);
  if (everyMs) setTimeout(refresh, everyMs);
}

schedule();
