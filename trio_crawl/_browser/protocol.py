"""What the engine asks of a browser."""

from __future__ import annotations

from typing import Protocol

from .visit import Visit


class Renderer(Protocol):
    """Owns whatever processes run the scripts, until `aclose` (B2). The simulator has a stand-in for it."""

    async def check(self) -> None:
        """Raise `ValueError`, saying what to install, if nothing could be rendered."""

    async def render(self, visit: Visit) -> str:
        """The markup that the page's scripts leave. Its only way to the network is `visit.fetch`.

        It raises `FetchError` if this page cannot be rendered, and `CrawlError` if none can.
        """

    async def aclose(self) -> None:
        """End every process, even when cancelled."""
