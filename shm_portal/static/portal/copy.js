// Browsers lend the clipboard only to https and localhost. Elsewhere a click selects the text.

const button = document.getElementById("copy");
button.hidden = !navigator.clipboard;
button.addEventListener("click", async () => {
  await navigator.clipboard.writeText(document.getElementById("secret").textContent);
  document.getElementById("copied").textContent = "Copied.";
});
