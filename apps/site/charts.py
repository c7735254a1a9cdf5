"""Plotly figures as plain data. `static/charts.js` draws them, and adds the theme."""

from html import escape
from typing import Any, TypeAlias

Figure: TypeAlias = dict[str, Any]


def figure(traces: list[dict[str, Any]], **layout: Any) -> Figure:
    return {"data": traces, "layout": layout}


def text(label: str) -> str:
    """Plotly reads tags such as <a> in labels, and users' names must stay text."""
    return escape(label, quote=False)
