// Sets a document in the form that plain.py gives it.
#let design = json("design.json")
#let given = json(bytes(sys.inputs.document))
#let size = design.font_size * 1pt
#let gap = design.paragraph_gap * 1pt
#let sides = (left: left, center: center, right: right)
#let hairline = 0.5pt + rgb(design.rule_colour)

#let words(it) = if type(it) == str { it } else {
  for span in it {
    let body = span.text
    if span.bold { body = strong(body) }
    if span.italic { body = emph(body) }
    if span.small { body = text(0.85em, body) }
    if span.link != none { body = link(span.link, body) }
    body
  }
}

#let running(parts) = if parts != () {
  context text(0.8em, rgb(design.muted_colour), for part in parts {
    if part == design.page { str(here().page()) }
    else if part == design.pages { str(counter(page).final().first()) }
    else { part }
  })
}

#let aligned(side, body) = if side == none { body } else { align(sides.at(side), body) }
#let fractions(shares) = shares.map(share => share * 1fr)

#let blocks(some) = for it in some {
  if it.kind == "paragraph" { aligned(it.align, par(words(it.text))) }
  else if it.kind == "heading" {
    let height = design.heading_sizes.at(it.level - 1) * 1pt
    aligned(it.align, heading(level: it.level, text(height, rgb(design.accent_colour), words(it.text))))
  }
  else if it.kind == "table" {
    set text(0.95em)
    table(
      columns: fractions(it.shares),
      align: it.aligns.map(side => sides.at(side)),
      table.header(..it.header.map(cell => table.cell(fill: rgb(design.shade_colour), strong(cell)))),
      ..it.rows.join(default: ()).map(words),
    )
  }
  else if it.kind == "list" {
    enum(numbering: number => it.items.at(number - 1).first(), ..it.items.map(item => blocks(item.last())))
  }
  else if it.kind == "signatures" {
    grid(columns: (1fr, 1fr), gutter: 18pt, ..it.captions.map(caption => {
      rect(width: 190pt, height: 56pt, stroke: (bottom: hairline))
      text(0.9em, words(caption))
    }))
  }
  else if it.kind == "columns" { grid(columns: fractions(it.shares), gutter: 18pt, ..it.columns.map(blocks)) }
  else if it.kind == "keep" { block(breakable: false, blocks(it.blocks)) }
  else if it.kind == "quote" { quote(block: true, blocks(it.blocks)) }
  else if it.kind == "image" { image(it.file, width: it.width * 1pt, alt: it.alt) }
  else if it.kind == "rule" { line(length: 100%, stroke: hairline) }
  else if it.kind == "pagebreak" { pagebreak(weak: true) }
}

#let (width, height) = design.page_size.map(length => length * 1pt)
#let margins = ("top", "right", "bottom", "left").zip(design.margins.map(length => length * 1pt)).to-dict()
#set document(title: given.title)
#set page(
  width: width, height: height, margin: margins,
  header: running(given.header), footer: align(center, running(given.footer)),
)
#set text(size, rgb(design.text_colour), font: design.families, lang: design.language)
#set text(top-edge: (design.line_height / 2 + 0.35) * 1em, bottom-edge: (0.35 - design.line_height / 2) * 1em)
#set par(leading: 0pt, spacing: gap)
#set table(stroke: (x: none, y: hairline), inset: (x: 0.6em, y: 0.3em))
#blocks(given.blocks)
