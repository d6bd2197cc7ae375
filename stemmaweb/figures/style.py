"""Shared figure styles. Figures are plain dictionaries, because plotly's own classes are slow."""

import html
from typing import Any

FOREGROUND_COLOUR = "#26211c"
MUTED_COLOUR = "#6a6157"
ACCENT_COLOUR = "#8c2b1f"
FONT_FAMILY = "'EB Garamond', Garamond, Georgia, serif"


def escape_label(label: str) -> str:
    """Plotly interprets tags and entities in every label."""
    return html.escape(label, quote=False)


def build_layout(**layout: Any) -> dict[str, Any]:
    return {
        "font": {"family": FONT_FAMILY, "size": 16, "color": FOREGROUND_COLOUR},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "hoverlabel": {
            "bgcolor": "#fff",
            "bordercolor": MUTED_COLOUR,
            "font": {"family": FONT_FAMILY, "color": FOREGROUND_COLOUR},
        },
        "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
        "showlegend": False,
        **layout,
    }
