"""What a report is made of. Its tables are also its JSON."""

from dataclasses import dataclass, field
from typing import Any

from matplotlib.figure import Figure

Row = dict[str, Any]


@dataclass(frozen=True)
class Table:
    key: str
    caption: str
    rows: list[Row]


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    tables: list[Table] = field(default_factory=list)
    figures: dict[str, Figure] = field(default_factory=dict)  # by description


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        return "-" if value != value else f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
