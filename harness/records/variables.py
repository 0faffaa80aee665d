"""The {{CURRENT_DATE}} family of prompt variables, as Open WebUI's browser fills them."""

import re
from collections.abc import Mapping
from datetime import datetime, tzinfo

from harness.records.times import zone as zone_named

# Not strftime's %A, which follows the locale.
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_VARIABLE = re.compile(r"\{\{[^{}\n]{1,80}\}\}")  # any short name in double braces


def variables(moment: datetime, zone: str | tzinfo) -> dict[str, str]:
    """The five values for an instant in a zone. Their keys keep their braces."""
    place = zone_named(zone) if isinstance(zone, str) else zone
    local = moment.astimezone(place)
    return {
        "{{CURRENT_DATE}}": f"{local:%Y-%m-%d}",
        "{{CURRENT_WEEKDAY}}": WEEKDAYS[local.weekday()],
        "{{CURRENT_TIME}}": f"{local:%H:%M:%S}",
        "{{CURRENT_DATETIME}}": f"{local:%Y-%m-%d %H:%M:%S}",
        "{{CURRENT_TIMEZONE}}": str(place),
    }


def expand(template: str, values: Mapping[str, str]) -> str:
    """Fill the variables that have a value, and leave the others as they are."""
    return _VARIABLE.sub(lambda found: values.get(found[0], found[0]), template)


def unexpanded(text: str) -> list[str]:
    """The variables that still stand in a text, each once."""
    return list(dict.fromkeys(_VARIABLE.findall(text)))
