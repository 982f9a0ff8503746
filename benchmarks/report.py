"""The results of peers.py as ratios, a table and a plot."""

from reportlab.graphics import renderSVG
from reportlab.graphics.shapes import Drawing, Rect, String
from reportlab.lib.colors import HexColor, white

STEPS = {"render": "#1c3b5e", "read_back": "#5b9bd5", "sign": "#e0a030"}

ARCHIVAL = ("Typst", "WeasyPrint")
"""The peers that write tagged PDF/A, as engross does."""

_COLUMNS = (*STEPS, "total", "our_signer", "pages")
_MEASURES = {
    "signed contract": lambda costs: costs["total"],
    "signed contract, peers with our signer": lambda costs: (
        costs["render"] + costs["read_back"] + costs.get("our_signer", costs["sign"])
    ),
    "render alone": lambda costs: costs["render"],
    "render, less the data and logic that peers are spared": lambda costs: (
        costs["render"] - costs.get("template", 0)
    ),
}
_PANEL_WIDTH, _BAR, _LABELS, _LONGEST_BAR = 400, 20, 85, 250


def summary(contestants):
    """Each ratio is against the peer that is fastest by that measure, of all and of the archival ones."""
    for costs in contestants.values():
        costs["total"] = round(sum(costs[step] for step in STEPS), 2)
    ratios = {}
    for name, cost in _MEASURES.items():
        peers = sorted((cost(costs), peer) for peer, costs in contestants.items() if peer != "engross")
        fastest = [*peers[:1], *[each for each in peers if each[1] in ARCHIVAL][:1]]
        ratios[name] = {peer: round(cost(contestants["engross"]) / theirs, 2) for theirs, peer in fastest}
    return {"cpu_ms": contestants, "ratios": ratios}


def text(results):
    lines = []
    for case, result in results.items():
        lines.append(f"{case + ', CPU ms':22}" + "".join(f"{_title(step):>12}" for step in _COLUMNS))
        for name, costs in result["cpu_ms"].items():
            cells = (f"{costs[step]:,.{step != 'pages':d}f}" if step in costs else "" for step in _COLUMNS)
            lines.append(f"  {name:20}" + "".join(f"{cell:>12}" for cell in cells))
        for name, ratios in result["ratios"].items():
            lines.append(
                f"  {name}: " + ", ".join(f"{ratio:.2f} of {peer}" for peer, ratio in ratios.items())
            )
        lines.append("")
    return "\n".join(lines)


def plot(results, path):
    """A panel of stacked bars for each case, two across."""
    panel_height = _BAR * (max(len(result["cpu_ms"]) for result in results.values()) + 2)
    width, height = 2 * _PANEL_WIDTH, panel_height * -(-len(results) // 2) + 2 * _BAR
    drawing = Drawing(width, height, Rect(0, 0, width, height, fillColor=white, strokeColor=None))
    drawing.add(_label(10, height - _BAR, "CPU milliseconds for one signed contract", size=14))
    for index, (step, colour) in enumerate(STEPS.items()):
        x = _PANEL_WIDTH + 10 + 100 * index
        drawing.add(_bar(x, height - _BAR, 14, colour))
        drawing.add(_label(x + 20, height - _BAR, _title(step)))
    for index, (case, result) in enumerate(results.items()):
        x, y = 10 + index % 2 * _PANEL_WIDTH, height - 2.5 * _BAR - index // 2 * panel_height
        drawing.add(_label(x, y, case, size=14))
        for shape in _bars(result["cpu_ms"], x, y):
            drawing.add(shape)
    path.parent.mkdir(parents=True, exist_ok=True)
    renderSVG.drawToFile(drawing, str(path))


def plot_rates(rates, title, path):
    """A bar for each label."""
    width, height, left = 2 * _PANEL_WIDTH, _BAR * (len(rates) + 2), 330
    drawing = Drawing(width, height, Rect(0, 0, width, height, fillColor=white, strokeColor=None))
    drawing.add(_label(10, height - _BAR, title, size=14))
    scale, (ours, theirs, *_) = (width - left - 50) / max(rates.values()), STEPS.values()
    for row, (label, rate) in enumerate(rates.items()):
        y = height - _BAR * (row + 2.3)
        drawing.add(_label(10, y, label))
        drawing.add(_bar(left, y, rate * scale, ours if label.startswith("engross") else theirs))
        drawing.add(_label(left + rate * scale + 6, y, f"{rate:.0f}"))
    renderSVG.drawToFile(drawing, str(path))


def _bars(contestants, left, y):
    scale = _LONGEST_BAR / max(costs["total"] for costs in contestants.values())
    for name, costs in sorted(contestants.items(), key=lambda item: item[1]["total"]):
        x, y = left + _LABELS, y - _BAR
        yield _label(left, y, name)
        for step, colour in STEPS.items():
            yield _bar(x, y, costs[step] * scale, colour)
            x += costs[step] * scale
        yield _label(x + 6, y, f"{costs['total']:,.0f}")


def _bar(x, baseline, width, colour):
    return Rect(x, baseline - 3, width, 14, fillColor=HexColor(colour), strokeColor=None)


def _label(x, y, words, size=12):
    return String(x, y, words, fontName="Helvetica", fontSize=size)


def _title(step):
    return step.replace("_", " ")
