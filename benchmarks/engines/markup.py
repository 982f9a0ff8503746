"""The HTML and CSS that Chromium and WeasyPrint share."""

import json
from html import escape

from engines.plain import PAGE, PAGES, hex_colour, save_fonts

_COUNTERS = {PAGE: "counter(page)", PAGES: "counter(pages)"}


def stylesheet(design, folder):
    look, fonts = design.look, save_fonts(design, folder)
    faces = [
        f"@font-face {{font-family: f{index}; src: url({file.as_uri()});"
        f" font-weight: {'bold' if 'bold' in style else 'normal'};"
        f" font-style: {'italic' if 'italic' in style else 'normal'}}}"
        for style, files in fonts.items()
        for index, file in enumerate(files)
    ]
    families = ", ".join(f"f{index}" for index in range(len(fonts["regular"])))
    headings = (f"h{level} {{font-size: {size}pt}}" for level, size in enumerate(look.heading_sizes, 1))
    return f"""{" ".join(faces)} {" ".join(headings)}
        @page {{size: {_points(design.page_size)}; margin: {_points(design.margins)};
                font: {look.font_size * 0.8}pt {families}; color: {hex_colour(look.muted_colour)}}}
        body {{margin: 0; font: {look.font_size}pt/{look.line_height} {families}; white-space: pre-line;
               color: {hex_colour(look.text_colour)}}}
        h1, h2, h3, h4, h5, h6 {{color: {hex_colour(look.accent_colour)}; break-after: avoid;
                                 margin: 0.8em 0 0.3em}}
        p, table, ol {{margin: 0 0 {look.paragraph_gap}pt}}
        table {{width: 100%; table-layout: fixed; border-spacing: 0; font-size: 0.95em}}
        th {{background: {hex_colour(look.shade_colour)}}}
        th, td {{padding: 0.3em 0.6em; vertical-align: top;
                 border-bottom: 0.5pt solid {hex_colour(look.rule_colour)}}}
        .left {{text-align: left}} .center {{text-align: center}} .right {{text-align: right}}
        .keep {{break-inside: avoid}} .pagebreak {{break-after: page}} .row {{display: flex; gap: 18pt}}
        .signature {{width: 190pt; margin-top: 56pt; border-top: 0.5pt solid}}"""


def body(document):
    def content(parts):
        return " ".join(_COUNTERS.get(part) or json.dumps(part, ensure_ascii=False) for part in parts)

    header, footer = (content(document[key]).replace("<", r"\3c ") or "none" for key in ("header", "footer"))
    running = f"@page {{@top-left {{content: {header}}} @bottom-center {{content: {footer}}}}}"
    return f"<title>{escape(document['title'])}</title><style>{running}</style>{_blocks(document['blocks'])}"


def _points(lengths):
    return " ".join(f"{length}pt" for length in lengths)


def _blocks(blocks):
    return "".join(map(_block, blocks))


def _block(it):
    match it["kind"]:
        case "paragraph" | "heading":
            tag = f"h{it['level']}" if "level" in it else "p"
            return f"<{tag} class='{it['align'] or ''}'>{_words(it['text'])}</{tag}>"
        case "table":
            columns = "".join(f"<col style='width: {share:.1%}'>" for share in it["shares"])
            rows = "".join(_row("td", row, it["aligns"]) for row in it["rows"])
            return f"<table>{columns}<thead>{_row('th', it['header'], it['aligns'])}</thead>{rows}</table>"
        case "list":
            item = "<li style='list-style-type: \"{} \"'>{}</li>"
            return f"<ol>{''.join(item.format(marker, _blocks(inner)) for marker, inner in it['items'])}</ol>"
        case "signatures":
            boxes = "".join(f"<p class=signature>{_words(caption)}</p>" for caption in it["captions"])
            return f"<div class=row>{boxes}</div>"
        case "columns":
            pairs = zip(it["shares"], it["columns"], strict=True)
            columns = "".join(f"<div style='flex: {share}'>{_blocks(inner)}</div>" for share, inner in pairs)
            return f"<div class=row>{columns}</div>"
        case "keep":
            return f"<div class=keep>{_blocks(it['blocks'])}</div>"
        case "quote":
            return f"<blockquote>{_blocks(it['blocks'])}</blockquote>"
        case "image":
            return f"<p><img src={it['file']} alt='{escape(it['alt'])}' style='width: {it['width']}pt'></p>"
    return "<hr>" if it["kind"] == "rule" else "<div class=pagebreak></div>"


def _row(tag, cells, aligns):
    pairs = zip(cells, aligns, strict=True)
    return f"<tr>{''.join(f'<{tag} class={align}>{_words(cell)}</{tag}>' for cell, align in pairs)}</tr>"


def _words(text):
    return escape(text) if isinstance(text, str) else "".join(map(_span, text))


def _span(span):
    html = escape(span["text"])
    for tag, applies in (("b", span["bold"]), ("i", span["italic"]), ("small", span["small"])):
        html = f"<{tag}>{html}</{tag}>" if applies else html
    return f"<a href='{escape(span['link'])}'>{html}</a>" if span["link"] else html
