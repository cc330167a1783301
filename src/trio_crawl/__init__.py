"""A polite web crawler on Trio. This is the one list of public names."""

from ._engine.client import Client, open_client
from ._engine.crawl import Crawl, open_crawl, run
from ._engine.events import Event, Failed, Fetched, Retried, Skipped
from ._engine.report import Report
from ._engine.spider import Spider, callback
from ._model import CrawlError, Disallowed, Failure, Fetcher, FetchError, Request, Response
from ._page import Element, Page
from ._policy import Budget, Http, Politeness, Retry, Scope
from ._stores.protocol import Store
from ._version import __version__
from ._web.robots import RobotsTxt
from ._web.sitemaps import parse_sitemap
from ._web.urls import TRACKING_PARAMS

__all__ = [
    "TRACKING_PARAMS",
    "Budget",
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
    "Http",
    "Page",
    "Politeness",
    "Report",
    "Request",
    "Response",
    "Retried",
    "Retry",
    "RobotsTxt",
    "Scope",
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
