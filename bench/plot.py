from html import escape

_ROW, _LABELS, _BARS = 28, 160, 400


def bar_charts(charts: dict[str, dict[str, float]]) -> str:
    """An SVG with the charts one above the other, each on its own scale from zero."""
    shapes, y = [], 0
    for title, bars in charts.items():
        y += _ROW
        shapes.append(f'<text x="12" y="{y}" font-weight="bold">{escape(title)}</text>')
        for label, value in bars.items():
            y += _ROW
            width = round(_BARS * value / max(bars.values()))
            colour = "#2563eb" if label.startswith("Fleetlore") else "#9ca3af"
            shapes += [
                f'<text x="12" y="{y}">{escape(label)}</text>',
                f'<rect x="{_LABELS}" y="{y - 15}" width="{width}" height="20" fill="{colour}"/>',
                f'<text x="{_LABELS + width + 8}" y="{y}">{value:.3g}</text>',
            ]
        y += _ROW // 2
    size = f'width="{_LABELS + _BARS + 70}" height="{y + 4}"'
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14">'
    )
    return "\n".join([opening, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
