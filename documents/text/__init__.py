"""From characters to lines of glyphs: fonts, fallback, shaping, direction and line breaking."""
