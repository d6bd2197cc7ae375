const container = document.getElementById("reference");
// Swagger UI nests a link in each button, where screen readers cannot reach it. Render plain text instead.
const createPlainLinkPlugin = () => ({ components: { DeepLink: ({ text }) => text } });
SwaggerUIBundle({
  domNode: container,
  url: container.dataset.document,
  // Disable the validator, which sends requests to an external host.
  validatorUrl: null,
  deepLinking: true,
  plugins: [createPlainLinkPlugin],
});
