// The ticked rows of the form with data-ticks, which names their field. A tick outlasts a refresh,
// even one that moves its row to another page.

const form = document.querySelector("form[data-ticks]");
const field = form.dataset.ticks;
const ticked = new Set();
const boxes = () => [...document.querySelectorAll(`input[type="checkbox"][name="${field}"]`)];
const offPage = () => {
  const shown = new Set(boxes().map((box) => box.value));
  return [...ticked].filter((value) => !shown.has(value));
};
const note = (box, isTicked) => (isTicked ? ticked.add(box.value) : ticked.delete(box.value));

function show() {
  for (const box of boxes()) box.checked = ticked.has(box.value);
  const all = document.querySelector("[data-tick-all]");
  if (all) all.checked = boxes().every((box) => box.checked);
  const away = offPage().length;
  const words = ticked.size ? `${ticked.size} ticked${away ? `, ${away} now on another page` : ""}` : "";
  const output = form.querySelector("output");
  if (output.textContent !== words) output.textContent = words;
  form.classList.toggle("has-ticks", ticked.size > 0);
  for (const button of form.querySelectorAll("button")) button.disabled = !ticked.size;
}

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-tick-all]")) for (const box of boxes()) note(box, target.checked);
  else if (target.name === field) note(target, target.checked);
  show();
});
document.addEventListener("refreshed", show);
form.addEventListener("reset", (event) => {
  event.preventDefault();
  ticked.clear();
  show();
});
form.addEventListener("formdata", ({ formData }) => {
  for (const value of offPage()) formData.append(field, value);
});
// Going back, the browser restores ticks only after this has run.
function adopt() {
  for (const box of boxes()) if (box.checked) note(box, true);
  show();
}
addEventListener("pageshow", adopt);
adopt();
