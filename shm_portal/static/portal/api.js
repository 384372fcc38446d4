// The API's interactive reference.
const calls = document.getElementById("calls");

SwaggerUIBundle({
  url: calls.dataset.schema,
  domNode: calls,
  validatorUrl: null, // or it would send the schema's address to a public validator
  docExpansion: "none",
  defaultModelsExpandDepth: -1,
  tryItOutEnabled: true,
  syntaxHighlight: false, // it takes seconds over a full page of results
});

// The viewer leaves these without a name, or out of the keyboard's reach.
new MutationObserver(() => {
  for (const text of calls.querySelectorAll("pre.microlight, pre.curl")) text.tabIndex = 0;
  for (const field of calls.querySelectorAll("select, textarea, input[type=file], .close-modal")) {
    const row = field.closest("[data-param-name], [data-property-name]")?.dataset;
    const otherwise = field.matches(".close-modal") ? "Close" : "Request body";
    field.ariaLabel ??= row?.paramName ?? row?.propertyName ?? otherwise;
  }
}).observe(calls, { childList: true, subtree: true });
