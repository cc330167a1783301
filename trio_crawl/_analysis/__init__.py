"""`page.analyze`: a function of a page, run in another process."""

from .pool import TIMEOUT, analyze, open_pool

__all__ = ["TIMEOUT", "analyze", "open_pool"]
