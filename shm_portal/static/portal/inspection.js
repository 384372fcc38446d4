// Saves the draft as it changes, and holds what a bad signal has not let through yet.
// The form also works without this.

const RETRY_MS = 5000;
const PAUSE_MS = 1500;
const form = document.getElementById("finding");
const part = (id, page = document) => page.getElementById(id);
const photos = []; // chosen, and not yet stored
let edits = 0;
let savedEdits = 0;
let isLeaving = false;
let timer;
let turn = Promise.resolve();

const isUnsaved = () => photos.length > 0 || savedEdits < edits;

async function send() {
  const [photo] = photos; // one at a time, so that a weak signal still makes headway
  const sentEdits = edits;
  const body = new FormData(form);
  body.delete("photos");
  if (photo) body.append("photos", photo);
  const signal = AbortSignal.timeout(photo ? 300000 : 20000);
  const response = await fetch(form.action, { method: "POST", body, signal });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok || !part("photo-list", page)) throw new Error(response.statusText);

  savedEdits = sentEdits;
  if (photo) {
    photos.shift();
    part("photo-list").replaceWith(part("photo-list", page));
    part("photo-faults").append(...(part("photo-faults", page)?.children ?? []));
  }
  // The inspection was closed meanwhile, and the entries went into a new draft.
  if (new URL(response.url).pathname !== location.pathname) {
    history.replaceState(null, "", response.url);
    form.action = response.url;
    part("unsent").before(...page.querySelectorAll("main > [role=status]"));
  }
}

// Resolves to whether all is saved. Calls take turns, so that no draft overtakes a signature.
function save(evenIfSaved = false) {
  clearTimeout(timer);
  return (turn = turn.then(async () => {
    try {
      if (evenIfSaved) await send();
      while (isUnsaved() && !isLeaving) await send().finally(showPhotos);
      part("saved").textContent = "The draft is saved.";
      return (part("unsent").hidden = true);
    } catch {
      part("saved").textContent = "";
      timer = setTimeout(save, RETRY_MS, true);
      return (part("unsent").hidden = false);
    }
  }));
}

function showPhotos() {
  part("photo-status").textContent = photos.length ? `Photos still to send: ${photos.length}` : "";
}

function take(input) {
  const most = form.dataset.maxPhotoMb;
  part("photo-faults").replaceChildren();
  for (const file of input.files) {
    if (file.size <= most * 2 ** 20) photos.push(file);
    else part("photo-faults").append(`${file.name}: a photo may be ${most} MB at most. `);
  }
  input.value = "";
  showPhotos();
  save();
}

form.addEventListener("change", ({ target }) => target.type === "file" && take(target));
form.addEventListener("input", ({ target }) => {
  if (target.type === "file") return;
  edits += 1;
  part("saved").textContent = "";
  clearTimeout(timer);
  timer = setTimeout(save, PAUSE_MS);
});

// The page is left only once the portal has answered, or the browser's error would replace it.
let isSubmitting = false;
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (isSubmitting) return;
  isSubmitting = true;
  const { name, value } = event.submitter ?? { name: "draft", value: "1" };
  const faults = part("photo-faults").textContent;
  const isSaved = await save(true);
  const isPhotoRefused = part("photo-faults").textContent !== faults;
  if (isSaved && !isPhotoRefused) {
    isLeaving = true;
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
    form.submit();
    form.lastChild.remove();
  }
  if (isPhotoRefused) part("photo-faults").scrollIntoView({ block: "center" });
  isSubmitting = isLeaving;
  if (isLeaving) setTimeout(() => (isSubmitting = isLeaving = false), 20000);
});

// Opening the camera may make a phone drop the page.
document.addEventListener("visibilitychange", () => isUnsaved() && save());
addEventListener("beforeunload", (event) => isUnsaved() && !isLeaving && event.preventDefault());
