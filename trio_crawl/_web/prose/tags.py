"""Kinds of element."""


def names(spaced: str) -> frozenset[str]:
    return frozenset(spaced.split())


UNSEEN = names("datalist head iframe noembed noframes script style template title")
HEADINGS = names("h1 h2 h3 h4 h5 h6")
PREFORMATTED = names("listing plaintext pre xmp")
CODE = names("code kbd samp tt")
BLOCKS = (
    HEADINGS
    | PREFORMATTED
    | names(
        """address article aside blockquote body caption center dd details dialog dir div dl dt fieldset
        figcaption figure footer form header hgroup hr legend li main menu nav ol optgroup option p search
        section select summary table tbody td textarea tfoot th thead tr ul"""
    )
)
# Within a line, but never part of a word.
BOXES = names("audio button canvas img input label object svg text video")
APART = BLOCKS | BOXES | names("admonition br heading signature")  # with the kinds that a walk adds
