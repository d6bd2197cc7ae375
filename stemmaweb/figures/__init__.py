"""Layout algorithms, and their rendering as plotly figures and as files for print."""
