"""What a reader sees in a tree, and how Markdown spells it.

`walk` decides what is seen, for plain text and Markdown alike, with the help of `hidden`, `raised`,
`formulas`, `listings` and `tabs`. `markdown` writes that down, with `inline`, `links` and `tables`.

Nothing here changes or copies the tree. Nothing recurses without a bound, as a tree may be 512 elements deep.
"""
