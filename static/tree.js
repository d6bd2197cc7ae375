// The tree viewer: find a siglum, zoom, and open a branch or a node in the inspector.

import { hideRequestError, showRequestError } from "./errors.js";
import { onFigureDrawn } from "./figures.js";

onFigureDrawn((plot) => {
  const viewer = plot.closest(".tree-viewer");
  if (!viewer) return;
  const canvas = plot.parentElement;
  const scrollContainer = canvas.parentElement;
  const getTrace = (name) => plot.data.find((candidate) => candidate.name === name);
  const fullSize = { width: Number(canvas.dataset.width), height: plot.layout.height };
  const fullRanges = { "xaxis.range": [...plot.layout.xaxis.range], "yaxis.range": [...plot.layout.yaxis.range] };
  const isRectangular = viewer.dataset.layout === "rectangular";
  const supportFontSize = getTrace("support").textfont.size;
  let scale = 1;

  function setScale(requestedScale) {
    scale = Math.min(Math.max(requestedScale, 0.05), 3);
    // In the rectangular layout, `scale` affects only the height; the width follows the container.
    const width = isRectangular ? Math.max(scrollContainer.clientWidth, 480) : fullSize.width * scale;
    const height = Math.max(fullSize.height * scale, 10);
    canvas.style.minWidth = `${width}px`;
    plot.style.height = `${height}px`;
    const labelMargin = isRectangular ? Math.max(fullSize.width / width - 1, 0) * 110 : 0;
    const ranges = { ...fullRanges, "xaxis.range": [0, fullRanges["xaxis.range"][1] + labelMargin] };
    const layout = { ...ranges, width, height, "font.size": Math.max(Math.min(16 * scale, 22), 1) };
    // Hide support labels below 6 px, where they are illegible and obscure the branches.
    const supportStyle = {
      "textfont.size": Math.min(supportFontSize * scale, 16),
      visible: supportFontSize * scale >= 6,
    };
    return Plotly.update(plot, supportStyle, layout, [plot.data.indexOf(getTrace("support"))]);
  }

  // Zooms while keeping the centre of the visible region fixed.
  async function zoomAroundCentre(requestedScale) {
    const oldBounds = plot.getBoundingClientRect();
    const x = scrollContainer.getBoundingClientRect().left + scrollContainer.clientWidth / 2;
    const y = (Math.max(oldBounds.top, 0) + Math.min(oldBounds.bottom, innerHeight)) / 2;
    await setScale(requestedScale);
    const newBounds = plot.getBoundingClientRect();
    scrollContainer.scrollBy({
      left: newBounds.left + ((x - oldBounds.left) / oldBounds.width) * newBounds.width - x,
      behavior: "instant",
    });
    // If the top of the plot is visible, skip vertical scrolling so that the zoom buttons do not move.
    if (oldBounds.top >= 0) return;
    scrollBy({
      top: newBounds.top + ((y - oldBounds.top) / oldBounds.height) * newBounds.height - y,
      behavior: "instant",
    });
  }
  if (isRectangular)
    new ResizeObserver(() => scrollContainer.clientWidth === canvas.clientWidth || setScale(scale)).observe(
      scrollContainer,
    );
  else {
    const { x, y } = getTrace("lines");
    const centreX =
      viewer.dataset.layout === "stemma" ? x[y.indexOf(Math.min(...y.filter(Boolean)))] : fullSize.width / 2;
    scrollContainer.scrollLeft = centreX - scrollContainer.clientWidth / 2;
  }

  for (const button of viewer.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", async () => {
      const shouldFit = button.dataset.zoom === "fit";
      const fitScale = Math.min(
        (innerHeight - 130) / fullSize.height,
        isRectangular ? 1 : scrollContainer.clientWidth / fullSize.width,
        1,
      );
      await (shouldFit ? setScale(fitScale) : zoomAroundCentre(scale * button.dataset.zoom));
      if (shouldFit) plot.scrollIntoView({ block: "end" });
    });
  }

  // Returns the middle point of node `nodeNumber` in the first trace of `traceNames` that contains it.
  function findNodePoint(nodeNumber, traceNames) {
    for (const { x, y, text, customdata } of traceNames.map(getTrace).filter((candidate) => candidate?.customdata)) {
      const index = (customdata.indexOf(nodeNumber) + customdata.lastIndexOf(nodeNumber)) >> 1;
      if (index >= 0) return { x: x[index], y: y[index], text: text?.[index] };
    }
  }

  const searchForm = viewer.querySelector("[data-find]");
  const witnessOptions = [...viewer.querySelectorAll("option[data-siglum]")];
  async function findWitness(event) {
    event.preventDefault();
    const searchText = searchForm.siglum.value.trim().normalize();
    const option =
      witnessOptions.find(({ dataset }) => dataset.siglum === searchText) ??
      witnessOptions.find(({ dataset }) => dataset.siglum.toLowerCase() === searchText.toLowerCase());
    const point = option && findNodePoint(Number(option.value), ["witnesses"]);
    searchForm.querySelector("output").value =
      point || !searchText ? "" : option ? "In a collapsed group" : "Not in this tree";
    if (!point) return Plotly.relayout(plot, { annotations: [] });
    const annotation = {
      ...point,
      text: `<b>${point.text}</b>`,
      showarrow: false,
      xanchor: isRectangular ? "left" : "center",
      bgcolor: "#8c2b1f",
      font: { color: "#fff", size: 16 },
    };
    await setScale(scale);
    await Plotly.relayout(plot, { annotations: [annotation] });
    plot.querySelector(".annotation").scrollIntoView({ block: "center", inline: "center" });
  }
  searchForm.addEventListener("submit", findWitness);
  searchForm.addEventListener("change", findWitness);

  const getInspector = () => viewer.querySelector("#inspector");
  async function highlightSelection() {
    const { number: nodeNumber, kind } = getInspector().dataset;
    const point = nodeNumber && findNodePoint(Number(nodeNumber), [kind, "nodes", "witnesses", "lost"]);
    const circle = point && {
      type: "circle",
      xsizemode: "pixel",
      ysizemode: "pixel",
      xanchor: point.x,
      yanchor: point.y,
      x0: -10,
      x1: 10,
      y0: -10,
      y1: 10,
      line: { color: "#8c2b1f", width: 2 },
      fillcolor: "#8c2b1f22",
      layer: "below",
    };
    await Plotly.relayout(plot, { shapes: circle ? [circle] : [] });
    const circleElement = plot.querySelector(".shapelayer path");
    if (!circleElement) return;
    circleElement.scrollIntoView({ block: "nearest", inline: "nearest" });
    // On narrow screens, the inspector covers the bottom of the viewport.
    const inspectorTop = getInspector().getBoundingClientRect().top;
    if (inspectorTop > 0) scrollBy(0, Math.max(circleElement.getBoundingClientRect().bottom + 80 - inspectorTop, 0));
  }
  if (!getInspector().hidden) highlightSelection();

  let previousFocus;
  let latestUrl;
  async function loadInspector(url) {
    latestUrl = url;
    const response = await fetch(url).catch(() => showRequestError());
    if (!response) return;
    hideRequestError();
    const responseDocument = new DOMParser().parseFromString(await response.text(), "text/html");
    if (latestUrl !== url) return;
    if (!responseDocument.querySelector("#inspector")) return location.assign(url);
    if (!getInspector().contains(document.activeElement)) previousFocus = document.activeElement;
    getInspector().replaceWith(responseDocument.querySelector("#inspector"));
    history.replaceState(null, "", url);
    document.querySelector(".heading [data-copy]").dataset.copy = location.href;
    (getInspector().hidden ? previousFocus : getInspector())?.focus({ preventScroll: true });
    highlightSelection();
  }

  function openInspector(kind, nodeNumber) {
    const url = new URL(location);
    for (const name of ["edge", "text", "page", "only", "group"]) url.searchParams.delete(name);
    url.searchParams.set(kind, nodeNumber);
    loadInspector(url);
  }

  plot.on("plotly_click", ({ points: [point] }) =>
    openInspector(point.data.name === "edges" ? "edge" : "text", point.customdata),
  );
  viewer.querySelector("[data-open]").addEventListener("submit", (event) => {
    event.preventDefault();
    openInspector(event.submitter.value, event.target.node.value);
  });
  viewer.addEventListener("click", (event) => {
    const link = event.target.closest("a[data-inspect]");
    if (!link || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    loadInspector(link.href);
  });
  document.addEventListener("keydown", ({ key }) => key === "Escape" && viewer.querySelector("[data-close]")?.click());
});
