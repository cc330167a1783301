"""A polite web crawler on Trio. This is the one list of public names."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._api.client import Client, open_client
    from ._api.events import Event, Failed, Fetched, Retried, Skipped
    from ._api.items import Change, Record
    from ._api.report import Report
    from ._api.spider import Spider, callback
    from ._engine.crawl import Crawl, open_crawl, run
    from ._model import (
        CrawlError,
        Disallowed,
        Failure,
        Fetcher,
        FetchError,
        Headers,
        Middleware,
        Request,
        Response,
    )
    from ._page import Element, Page
    from ._policy import Budget, Http, Politeness, Retry, Scope
    from ._stores.protocol import Store
    from ._version import __version__
    from ._web.robots import RobotsTxt
    from ._web.sitemaps import Sitemap, parse_sitemap
    from ._web.urls import TRACKING_PARAMS

__all__ = [
    "TRACKING_PARAMS",
    "Budget",
    "Change",
    "Client",
    "Crawl",
    "CrawlError",
    "Disallowed",
    "Element",
    "Event",
    "Failed",
    "Failure",
    "FetchError",
    "Fetched",
    "Fetcher",
    "Headers",
    "Http",
    "Middleware",
    "Page",
    "Politeness",
    "Record",
    "Report",
    "Request",
    "Response",
    "Retried",
    "Retry",
    "RobotsTxt",
    "Scope",
    "Sitemap",
    "Skipped",
    "Spider",
    "Store",
    "__version__",
    "callback",
    "open_client",
    "open_crawl",
    "parse_sitemap",
    "run",
]

# Lightest first, as a name is sought in each in turn.
_HOMES = ("_version", "_model", "_web.urls", "_web.robots", "_web.sitemaps", "_policy", "_page")
_ENGINE = (
    "_stores.protocol",
    "_api.events",
    "_api.spider",
    "_api.items",
    "_api.client",
    "_api.report",
    "_engine.crawl",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Names are imported on first use, so that `--help` and analysis children do not load the engine."""
        for home in _HOMES + _ENGINE if name in __all__ else ():
            module = importlib.import_module(f".{home}", __name__)
            if hasattr(module, name):
                globals()[name] = getattr(module, name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted(__all__)
