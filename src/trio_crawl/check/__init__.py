"""The link checker."""

from ._report import Finding, LinkReport, Note, Referrer

__all__ = ["Finding", "LinkReport", "Note", "Referrer"]
