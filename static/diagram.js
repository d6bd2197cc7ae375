// Witness diagrams: hovering over a witness highlights its edges, and clicking it opens its ancestors.

import { onFigureDrawn } from "./figures.js";

onFigureDrawn((plot) => {
  if (!plot.closest(".diagram")) return;

  // `meta` lists the two endpoint sigla of each edge. In `x` and `y`, null terminates an edge.
  const pathsBySiglum = new Map();
  for (const { meta, x, y } of plot.data.filter((trace) => trace.meta)) {
    let start = 0;
    for (const endpoints of meta) {
      const end = x.indexOf(null, start);
      const points = x.slice(start, end).map((value, offset) => `${value},${y[start + offset]}`);
      for (const siglum of endpoints)
        pathsBySiglum.set(siglum, `${pathsBySiglum.get(siglum) ?? ""}M${points.join("L")}`);
      start = end + 1;
    }
  }
  const highlightPath = (path) => {
    const shapes = path ? [{ type: "path", path, opacity: 0.6, line: { color: "#d55e00", width: 3 } }] : [];
    Plotly.relayout(plot, { shapes });
  };
  plot.on("plotly_hover", ({ points: [point] }) => highlightPath(pathsBySiglum.get(point.customdata)));
  plot.on("plotly_unhover", () => highlightPath());

  plot.on("plotly_click", ({ points: [point] }) => {
    const url = new URL(location);
    for (const name of ["own", "other", "count", "page"]) url.searchParams.delete(name);
    url.searchParams.set("witness", point.customdata);
    url.hash = "view";
    location.assign(url);
  });
});
