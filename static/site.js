// Behaviour shared by all pages: confirmation, copy buttons, htmx errors, polling and file drop.

import { hideRequestError, showRequestError } from "./errors.js";

document.addEventListener("click", async (event) => {
  const confirmControl = event.target.closest("[data-confirm]");
  if (confirmControl && !confirm(confirmControl.dataset.confirm)) event.preventDefault();

  const copyButton = event.target.closest("[data-copy]");
  if (copyButton) {
    copyButton.dataset.originalLabel ??= copyButton.textContent;
    await navigator.clipboard.writeText(copyButton.dataset.copy);
    copyButton.textContent = "Copied";
    setTimeout(() => {
      copyButton.textContent = copyButton.dataset.originalLabel;
    }, 1500);
  }
});

document.addEventListener("htmx:sendError", ({ target }) => showRequestError(0, "", getErrorHint(target)));
document.addEventListener("htmx:responseError", ({ target, detail: { xhr } }) =>
  showRequestError(xhr.status, xhr.responseText, getErrorHint(target)),
);
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.isError) hideRequestError();
});

const getErrorHint = (element) =>
  element.matches("[data-poll]") ? "This page keeps trying by itself." : "What you entered is still on this page.";

// data-poll is the minimum interval in ms. The interval grows with the time since page load, up to 5 s.
function schedulePoll() {
  const element = document.querySelector("[data-poll]");
  if (!element) return;
  setTimeout(
    () => {
      document.querySelector("[data-poll]")?.dispatchEvent(new Event("poll"));
      schedulePoll();
    },
    Math.min(Math.max(Number(element.dataset.poll), performance.now() / 20), 5000),
  );
}
schedulePoll();

for (const form of document.querySelectorAll("form.drop")) {
  const input = form.querySelector("input[type=file]");
  const submitFiles = () => {
    const totalBytes = [...input.files].reduce((sum, file) => sum + file.size, 0);
    const maxBytes = Number(form.dataset.maxBytes);
    input.setCustomValidity(
      totalBytes > maxBytes ? `This is larger than ${maxBytes / 1e6} MB, which is the limit.` : "",
    );
    form.requestSubmit();
  };
  input.addEventListener("change", submitFiles);
  // Listen on the document: by default, a drop outside the form opens the file in the browser.
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    form.classList.add("over");
  });
  document.addEventListener("dragleave", () => form.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    form.classList.remove("over");
    input.files = event.dataTransfer.files;
    submitFiles();
  });
}
