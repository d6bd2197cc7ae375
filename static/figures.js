// Draws each [data-figure] element from the JSON script element that follows it.

const PLOTLY_CONFIG = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  showTips: false,
  modeBarButtonsToRemove: ["select2d", "lasso2d", "autoScale2d"],
  doubleClick: "reset",
};

/** Calls `callback(plot)` after each figure is drawn, including figures that htmx swaps in later. */
export function onFigureDrawn(callback) {
  document.addEventListener("drawn", ({ target }) => callback(target));
}

async function drawFigures() {
  // Plotly measures text once, so the font must be loaded first.
  await document.fonts.load("16px 'EB Garamond'");
  for (const element of document.querySelectorAll("[data-figure]:not([data-drawn])")) {
    element.dataset.drawn = "";
    const { data, layout } = JSON.parse(element.nextElementSibling.textContent);
    await Plotly.newPlot(element, data, layout, PLOTLY_CONFIG);
    element.dispatchEvent(new CustomEvent("drawn", { bubbles: true }));
  }
}

// DOMContentLoaded fires after all module scripts have run, so their callbacks are registered by then.
document.addEventListener("DOMContentLoaded", drawFigures);
document.addEventListener("htmx:afterSettle", drawFigures);
document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
  if (target.matches?.("[data-drawn]")) Plotly.purge(target);
});
