"""`open_crawl` and `open_client` for asyncio programs and notebooks.

Each block runs a Trio loop on a thread of its own. Callbacks, middleware and stores run there, on Trio.
"""

from ._client import Client, open_client
from ._crawl import Crawl, open_crawl

__all__ = ["Client", "Crawl", "open_client", "open_crawl"]
