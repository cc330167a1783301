"""Failures that say nothing against a page, as a browser or a later run may well open it.

A failure is stored and handed on as a kind and a message, so these are told apart by fixed words.
"""

NO_ISSUER = "the server may have left out an intermediate certificate"
HTTP2_ONLY = "speaks only HTTP/2, which this crawler does not"
NOT_THE_SITES = "which is no fault of the site"

# A login or a rate limit says nothing of the page behind it. LinkedIn answers 999 to programs.
HIDING = frozenset({401, 403, 407, 429, 999})
OTHER_PROTOCOL = frozenset({426, 505})


def is_inconclusive(message: str) -> bool:
    return any(words in message for words in (NO_ISSUER, HTTP2_ONLY, NOT_THE_SITES))
