// Adds dropping and a progress bar to the upload form, which also works without them.

const form = document.getElementById("upload");
const input = form.querySelector("input[type=file]");
const zone = form.querySelector(".drop");
const button = form.querySelector("button[type=submit]");
const bar = form.querySelector("progress");
const status = document.getElementById("upload-status");
const faults = document.getElementById("upload-faults");
const chosen = document.getElementById("upload-files");

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function size(bytes) {
  const [unit, shift] = bytes >= 2 ** 30 ? ["GB", 30] : bytes >= 2 ** 20 ? ["MB", 20] : ["KB", 10];
  return `${(Math.ceil((10 * bytes) / 2 ** shift) / 10).toLocaleString("en")} ${unit}`;
}

function listFiles() {
  chosen.replaceChildren(...[...input.files].map((f) => element("li", `${f.name} (${size(f.size)})`)));
  if (!button.disabled) refuse(pastLimits());
}

function pastLimits() {
  const { maxFiles, maxRecordBytes } = form.dataset;
  const count = input.files.length;
  const bytes = [...input.files].reduce((sum, file) => sum + file.size, 0);
  const faults = [];
  if (count > maxFiles) faults.push(`These are ${count} files, and one record takes ${maxFiles} at most.`);
  if (bytes > maxRecordBytes) {
    faults.push(`This is ${size(bytes)}, past the limit of ${size(maxRecordBytes)} for one record. Send it in shorter parts.`);
  }
  return faults;
}

function refuse(messages) {
  faults.replaceChildren(...messages.map((message) => element("p", message, "notice error")));
  button.disabled = false;
  bar.hidden = true;
  status.textContent = "";
}

function finish(request) {
  if (request.response?.location) return location.assign(request.response.location);
  refuse(
    request.response?.errors ?? [
      request.response?.detail ??
        `The portal did not take the files (status ${request.status}). Reload the page and try again.`,
    ],
  );
}

function send(event) {
  event.preventDefault();
  if (pastLimits().length) return refuse(pastLimits());
  const request = new XMLHttpRequest(); // fetch reports no progress on an upload
  request.open("POST", location.href);
  request.responseType = "json";
  request.setRequestHeader("Accept", "application/json");
  request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  request.upload.onload = () => (status.textContent = "Storing the files…");
  request.onload = () => finish(request);
  request.onerror = () => refuse(["The connection failed. Try again: nothing is counted twice."]);
  faults.replaceChildren();
  button.disabled = true;
  bar.hidden = false;
  status.textContent = "Uploading…";
  request.send(new FormData(form));
}

// The whole page takes a drop, since a near miss would make the browser open the file instead.
addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("over");
});
addEventListener("dragleave", () => zone.classList.remove("over"));
addEventListener("drop", (event) => {
  event.preventDefault();
  zone.classList.remove("over");
  if (event.dataTransfer.files.length) input.files = event.dataTransfer.files;
  listFiles();
});
addEventListener("pageshow", (event) => event.persisted && refuse([]));
input.addEventListener("change", listFiles);
form.addEventListener("submit", send);
