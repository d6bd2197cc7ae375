// The local stemma editor. Translates keyboard and pointer events into form posts; the server validates each edit.

import { hideRequestError, showRequestError } from "./errors.js";

const getForm = () => document.getElementById("passage-form");
const TEXT_FIELD_NAMES = ["note", "connectivity", "why"];
let actionQueue = Promise.resolve();
let isNavigating = false;

// Runs actions sequentially, so that each reads the form rendered by the previous one and no input is lost.
function enqueueAction(action) {
  actionQueue = actionQueue.then(action).catch(({ cause }) => {
    showRequestError(cause?.status, cause?.html, "That step did not go through. Your work is still on this page.");
    getForm().removeAttribute("aria-busy");
  });
}

// Posts the form with `fields` overridden, and replaces it with the response. Focus then moves to the selected
// node, unless a text field has it.
async function postForm(fields) {
  if (isNavigating) return;
  const oldForm = getForm();
  const body = new URLSearchParams(new FormData(oldForm));
  for (const [name, value] of Object.entries(fields)) body.set(name, value);
  oldForm.setAttribute("aria-busy", "true");
  const response = await fetch(oldForm.getAttribute("action"), {
    method: "POST",
    body,
    headers: { "HX-Request": "true" },
  });
  if (response.headers.has("HX-Redirect")) {
    isNavigating = true;
    return location.assign(response.headers.get("HX-Redirect"));
  }
  const html = await response.text();
  const newForm = new DOMParser().parseFromString(html, "text/html").getElementById("passage-form");
  if (!newForm) throw new Error(response.statusText, { cause: { status: response.status, html } });
  const focusedFieldName = TEXT_FIELD_NAMES.find((name) => oldForm.elements[name] === document.activeElement);
  const caretPosition = document.activeElement.selectionStart;
  for (const name of TEXT_FIELD_NAMES) {
    const currentValue = oldForm.elements[name]?.value;
    if (newForm.elements[name] && currentValue !== undefined && currentValue !== body.get(name))
      newForm.elements[name].value = currentValue;
  }
  for (const details of oldForm.querySelectorAll("details[id][open]"))
    newForm.querySelector(`#${details.id}`)?.setAttribute("open", "");
  // Preserve the split selection while the user inspects the relatives of a witness.
  if (oldForm.querySelector(".split[open]") && oldForm.elements.reading.value === newForm.elements.reading.value) {
    newForm.querySelector(".split")?.setAttribute("open", "");
    const checkedValues = new FormData(oldForm).getAll("parted");
    for (const checkbox of newForm.querySelectorAll("[name=parted]"))
      checkbox.checked = checkedValues.includes(checkbox.value);
  }
  const scrollPositions = [...oldForm.querySelectorAll("[id].preserve-scroll")].map((element) => [
    element.id,
    element.scrollLeft,
    element.scrollTop,
  ]);
  oldForm.replaceWith(newForm);
  for (const [id, left, top] of scrollPositions) document.getElementById(id)?.scrollTo(left, top);
  (newForm.elements[focusedFieldName] ?? newForm.querySelector(".node[aria-pressed=true]"))?.focus({
    preventScroll: true,
  });
  newForm.elements[focusedFieldName]?.setSelectionRange(caretPosition, caretPosition);
  newForm.querySelector("[role=alert]")?.scrollIntoView({ block: "nearest" });
  hideRequestError();
  document.getElementById("announcer").textContent = newForm.querySelector("#state")?.textContent ?? "";
}

async function activateControl(control) {
  if (!control || control.disabled) return;
  if (control.href) return control.click();
  // A button with `formaction` submits the unsaved edits to another page.
  if (control.hasAttribute("formaction")) {
    isNavigating = true;
    getForm().setAttribute("action", control.getAttribute("formaction"));
    return getForm().submit();
  }
  await postForm({ [control.name]: control.value });
  if (control.name !== "inspect") return;
  getForm()
    .querySelector(`[name=inspect][value="${CSS.escape(control.value)}"]`)
    ?.focus({ preventScroll: true });
  document.getElementById("relatives")?.scrollIntoView({ block: "nearest", behavior: "smooth" });
}

document.addEventListener("submit", (event) => {
  if (event.target !== getForm()) return;
  event.preventDefault();
  enqueueAction(() => activateControl(event.submitter));
});

const hasUnsavedChanges = () =>
  getForm().hasAttribute("data-unsaved") ||
  TEXT_FIELD_NAMES.some(
    (name) => getForm().elements[name] && getForm().elements[name].value !== getForm().elements[name].defaultValue,
  );

addEventListener("beforeunload", (event) => {
  if (!isNavigating && hasUnsavedChanges()) event.preventDefault();
});

// After a save, a page restored from the back/forward cache would still show its edits as unsaved.
addEventListener("pageshow", (event) => event.persisted && isNavigating && location.reload());

// Keyboard

const ARROW_KEY_OFFSETS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };
const findShortcutControl = (key) => getForm().querySelector(`[data-key="${CSS.escape(key)}"]`);

function getAdjacentControl(controls, current, offset) {
  const controlList = [...controls];
  return controlList[(controlList.indexOf(current) + offset + controlList.length) % controlList.length];
}

document.addEventListener("keydown", (event) => {
  const isTextInput = event.target.matches("input:not([type=checkbox]), textarea, select");
  const hasModifier = event.ctrlKey || event.metaKey;
  const key = (hasModifier ? "Control+" : "") + event.key.toLowerCase();
  if (event.altKey || (isTextInput && (!hasModifier || key === "control+z"))) return;
  const offset = !hasModifier && ARROW_KEY_OFFSETS[event.key];
  if (offset && event.target.matches(".node")) {
    enqueueAction(() =>
      activateControl(
        getAdjacentControl(
          getForm().querySelectorAll(".node"),
          getForm().querySelector(".node[aria-pressed=true]"),
          offset,
        ),
      ),
    );
  } else if (offset && event.target.matches(".choices button")) {
    getAdjacentControl(getForm().querySelectorAll(".choices button:enabled"), event.target, offset).focus();
  } else if (key === "escape") {
    getForm().querySelector(".node[aria-pressed=true]")?.focus();
  } else if (key === "s") {
    enqueueAction(() => getForm().querySelector(".choices .source")?.focus());
  } else if (key === "enter" && event.target.matches(".node")) {
    enqueueAction(() => activateControl(document.activeElement));
  } else if (findShortcutControl(key) && !(hasModifier && event.shiftKey)) {
    enqueueAction(() => activateControl(findShortcutControl(key)));
  } else return;
  event.preventDefault();
});

// Pointer: drag a reading onto its source.

document.addEventListener("pointerdown", (downEvent) => {
  const node = downEvent.target.closest("[data-editable] .node");
  if (!node || downEvent.button !== 0) return;
  const dragController = new AbortController();
  let dropTarget = null;
  let isDragging = false;
  const addDragListener = (type, listener) =>
    document.addEventListener(type, listener, { signal: dragController.signal });
  const endDrag = () => {
    dragController.abort();
    node.classList.remove("dragged");
    node.style.translate = "";
    dropTarget?.classList.remove("target");
  };
  addDragListener("pointermove", (moveEvent) => {
    const [dx, dy] = [moveEvent.pageX - downEvent.pageX, moveEvent.pageY - downEvent.pageY];
    isDragging ||= Math.hypot(dx, dy) > 6;
    if (!isDragging) return;
    node.classList.add("dragged");
    node.style.translate = `${dx}px ${dy}px`;
    dropTarget?.classList.remove("target");
    dropTarget = document.elementFromPoint(moveEvent.clientX, moveEvent.clientY)?.closest(".node:not(.dragged)");
    dropTarget?.classList.add("target");
  });
  addDragListener("pointercancel", endDrag);
  addDragListener("pointerup", (upEvent) => {
    endDrag();
    if (!dropTarget) return;
    const names = [...(upEvent.shiftKey ? JSON.parse(node.dataset.sources) : []), dropTarget.value];
    enqueueAction(() => postForm({ edit: JSON.stringify({ action: "sources", reading: node.value, names }) }));
  });
});

getForm().querySelector(".node[aria-pressed=true]")?.focus({ preventScroll: true });
if (!scrollY) document.querySelector(".live-bar").scrollIntoView();
