// Sorts <table data-sortable> by any column, by mouse or keyboard.
//
// A cell sorts by its data-value, or else by its text; empty cells always come last. A column sorts as
// numbers when its heading has class "n", and otherwise as sigla in their customary order. A heading with
// data-unsorted is not sortable, and aria-sort on a heading declares the initial row order.

// Must match the siglum order of the analysis package.
const SIGLUM_CLASSES = [/^[P𝔓]\d/u, /^0\d/, /^[1-9]/, /^[Llℓ]\d/];
const naturalCollator = new Intl.Collator("en", { numeric: true });

function compareSigla(first, second) {
  const getRank = (siglum) => SIGLUM_CLASSES.findIndex((pattern) => pattern.test(siglum));
  return getRank(first) - getRank(second) || naturalCollator.compare(first, second);
}

function getSortKey(cell, numeric) {
  const text = (cell?.dataset.value ?? cell?.textContent ?? "").trim();
  if (!numeric) return text === "" || text === "–" ? null : text;
  const value = parseFloat(text.replaceAll(",", "").replace("−", "-"));
  return Number.isNaN(value) ? null : value;
}

function sortTable(heading) {
  const table = heading.closest("table");
  const numeric = heading.classList.contains("n");
  const previousOrder = heading.getAttribute("aria-sort");
  const isDescending = previousOrder ? previousOrder === "ascending" : numeric;
  for (const other of table.tHead.querySelectorAll("[aria-sort]")) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", isDescending ? "descending" : "ascending");
  const compareKeys = numeric ? (first, second) => first - second : compareSigla;
  for (const body of table.tBodies) {
    const rows = [...body.rows].map((row) => ({ row, key: getSortKey(row.cells[heading.cellIndex], numeric) }));
    rows.sort((a, b) => {
      if (a.key === null || b.key === null) return (a.key === null) - (b.key === null);
      return isDescending ? compareKeys(b.key, a.key) : compareKeys(a.key, b.key);
    });
    body.replaceChildren(...rows.map(({ row }) => row));
  }
}

function makeTablesSortable() {
  for (const heading of document.querySelectorAll("table[data-sortable] > thead > tr:last-child > th")) {
    if ("unsorted" in heading.dataset || !heading.textContent.trim() || heading.querySelector(".sort")) continue;
    const button = Object.assign(document.createElement("button"), { type: "button", className: "sort" });
    button.append(...heading.childNodes);
    // Template indentation would otherwise widen the space before the sort indicator.
    if (button.lastChild instanceof Text) button.lastChild.data = button.lastChild.data.trimEnd();
    button.addEventListener("click", () => sortTable(heading));
    heading.append(button);
  }
}

document.addEventListener("DOMContentLoaded", makeTablesSortable);
document.addEventListener("htmx:afterSettle", makeTablesSortable);
