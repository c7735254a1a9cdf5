from datetime import datetime

from django import template
from django.contrib.humanize.templatetags.humanize import naturaltime
from django.utils.html import format_html

register = template.Library()

# Each state has a sign as well as a colour.
_GOOD, _WARN, _BAD, _BUSY, _IDLE = (
    ("green", "✓"),
    ("yellow", "!"),
    ("red", "✕"),
    ("blue", "●"),
    ("secondary", "○"),
)
_STATES = {
    **dict.fromkeys(("ready", "succeeded", "placed", "fresh"), _GOOD),
    **dict.fromkeys(("degraded", "pending"), _WARN),
    **dict.fromkeys(("not ready", "failed", "expired"), _BAD),
    "running": _BUSY,
}


@register.filter
def badge(state: str) -> str:
    colour, sign = _STATES.get(state, _IDLE)
    return format_html(
        '<span class="state state-{}"><span aria-hidden="true">{}</span> {}</span>', colour, sign, state
    )


@register.filter
def when(moment: datetime | None) -> str:
    """How long ago. The browser adds the exact time, in the reader's own zone."""
    return (
        format_html('<time datetime="{}">{}</time>', moment.isoformat(), naturaltime(moment))
        if moment
        else ""
    )


@register.filter
def number(value: float | None) -> str:
    return "" if value is None else f"{value:,.4f}".rstrip("0").rstrip(".").replace("-0", "0", value > -5e-5)
