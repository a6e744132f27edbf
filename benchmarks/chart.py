"""Bar charts as SVG, readable on a light or a dark page."""

from collections.abc import Mapping

_LABELS, _BAR, _PANEL, _ROW = 140, 240, 320, 28


def bars(panels: Mapping[str, Mapping[str, float]]) -> str:
    """Panels side by side, with the same names in each. The first name stands out."""
    names = list(next(iter(panels.values())))
    shapes = [_text(_LABELS - 10, 47 + _ROW * at, name, "end") for at, name in enumerate(names)]
    for number, (title, values) in enumerate(panels.items()):
        left = _LABELS + _PANEL * number
        shapes.append(_text(left, 18, title))
        for at, name in enumerate(names):
            top, width = 32 + _ROW * at, round(_BAR * values[name] / max(values.values()))
            colour = "#9aa4b0" if at else "#2f81f7"
            shapes.append(
                f'<rect x="{left}" y="{top}" width="{width}" height="20" fill="{colour}"/>'
            )
            shapes.append(_text(left + width + 6, top + 15, f"{values[name]:.2f}"))
    size = f'width="{_LABELS + _PANEL * len(panels)}" height="{36 + _ROW * len(names)}"'
    style = 'font-family="sans-serif" font-size="13" fill="#768390"'
    return "\n".join(
        [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>', *shapes, "</svg>\n"]
    )


def _text(x: int, y: int, text: str, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{text}</text>'
