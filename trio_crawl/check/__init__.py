"""The link checker."""

from ._check import check_links
from ._report import Finding, LinkReport, Note, Referrer

__all__ = ["Finding", "LinkReport", "Note", "Referrer", "check_links"]
