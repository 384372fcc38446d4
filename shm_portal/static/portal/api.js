// The API's interactive reference.
const calls = document.getElementById("calls");

SwaggerUIBundle({
  url: calls.dataset.schema,
  domNode: calls,
  validatorUrl: null, // or it would send the schema's address to a public validator
  deepLinking: true,
  docExpansion: "none",
  defaultModelsExpandDepth: -1,
  tryItOutEnabled: true,
  syntaxHighlight: false, // it takes seconds over a full page of results
});
