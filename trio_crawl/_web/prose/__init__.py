"""What a reader sees in a tree, and how Markdown spells it.

`walk` decides what is seen, for plain text and Markdown alike, with the help of `hidden`, `raised`,
`prices`, `formulas`, `listings`, `spacing` and `tabs`. `words` writes that down as text, and `markdown` as
Markdown, with `inline`, `links` and `tables`.

Nothing here changes or copies the tree. Nothing recurses without a bound, as a tree may be 512 elements deep.
"""
