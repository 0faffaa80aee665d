"""Reading a grade.md that the person wrote themselves, in whatever way they filled it in.

`reader` takes the steps in turn. `rows` takes the Markdown off, and `totals` and `header` read the
total and the top. `wrapping` joins rows that belong together. `outline` finds the sections and
their `entries`, with `signs` and `tables`. `matching` tells which line each entry means, and
`marks` turns signs into points. Any step may raise `Doubt`, and then no line is taken. The English
words that they know are in en.toml.
"""
