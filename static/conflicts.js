// Clicking a cell of the compatibility matrix loads its variation units.

import { onFigureDrawn } from "./figures.js";

onFigureDrawn((plot) => {
  const form = document.getElementById("choose-cell");
  plot.on(
    "plotly_click",
    ({
      points: [
        {
          pointIndex: [row, column],
        },
      ],
    }) => {
      form.elements.row.value = row + 1;
      form.elements.column.value = column + 1;
      form.requestSubmit();
    },
  );
});

document.addEventListener("htmx:afterSettle", ({ target }) => target.scrollIntoView({ block: "nearest" }));
