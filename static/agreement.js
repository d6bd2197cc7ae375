// Loads the heatmap data, and links heatmap cells and map points to their detail pages.

import { showRequestError } from "./errors.js";
import { onFigureDrawn } from "./figures.js";

async function fillHeatmap(plot, cellsUrl) {
  const sigla = plot.data[0].meta;
  const response = await fetch(cellsUrl);
  if (!response.ok)
    return showRequestError(response.status, await response.text(), "Reload the page to see the heatmap.");
  const bytes = await response.arrayBuffer();
  const cellCount = (sigla.length * (sigla.length + 1)) / 2;
  const counts = bytes.byteLength === 4 * cellCount ? new Int16Array(bytes) : new Int32Array(bytes);
  const getCellIndex = (row, column) => (row < column ? getCellIndex(column, row) : (row * (row + 1)) / 2 + column);
  const buildMatrix = (getValue) =>
    sigla.map((_, row) => sigla.map((_, column) => getValue(getCellIndex(row, column))));
  await Plotly.restyle(plot, {
    z: [
      buildMatrix((cellIndex) =>
        counts[cellCount + cellIndex] ? (100 * counts[cellIndex]) / counts[cellCount + cellIndex] : null,
      ),
    ],
    customdata: [buildMatrix((cellIndex) => counts[cellIndex])],
    text: [buildMatrix((cellIndex) => counts[cellCount + cellIndex])],
  });
  plot.on(
    "plotly_click",
    ({
      points: [
        {
          pointIndex: [row, column],
        },
      ],
    }) => {
      const query = row === column ? { witness: sigla[row] } : { w1: sigla[row], w2: sigla[column] };
      location.assign(`?${new URLSearchParams(query)}`);
    },
  );
  plot.dataset.filled = "";
}

// Of overlapping labels, keeps only the one farthest from the origin.
function hideOverlappingLabels(plot) {
  const { x, y, text } = plot.data[0];
  const pointsByDistance = [...text.keys()].sort((a, b) => Math.hypot(x[b], y[b]) - Math.hypot(x[a], y[a]));
  function updateLabels() {
    const [left, right] = plot.layout.xaxis.range;
    const pixelsPerUnit = plot.clientWidth / (right - left);
    const labelledPoints = [];
    const labels = text.map(() => "");
    for (const point of pointsByDistance) {
      const overlapsPoint = (other) =>
        Math.abs(y[point] - y[other]) * pixelsPerUnit < 12 &&
        Math.abs(x[point] - x[other]) * pixelsPerUnit < 3.6 * (text[point].length + text[other].length) + 3;
      if (labelledPoints.some(overlapsPoint)) continue;
      labelledPoints.push(point);
      labels[point] = text[point];
    }
    Plotly.restyle(plot, { text: [labels] });
  }
  plot.on("plotly_relayout", updateLabels);
  updateLabels();
}

onFigureDrawn((plot) => {
  if (plot.dataset.figure === "map") hideOverlappingLabels(plot);
  const cellsUrl = plot.closest("[data-cells]")?.dataset.cells;
  if (cellsUrl) fillHeatmap(plot, cellsUrl);
  else plot.on("plotly_click", ({ points: [point] }) => point.customdata && location.assign(point.customdata));
});
