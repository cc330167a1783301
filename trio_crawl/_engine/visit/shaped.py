"""The built-in spider, when more is asked of its records than the usual keys."""

from __future__ import annotations

from ..._fetch.stats import Stats
from ..._frontier.protocol import BETWEEN_IDENTITIES
from ..._model import Request, Response
from ..._page import Page
from ..._part import part
from ..commit.cursors import Item
from ..records import Reading, RecordShape, further_keys
from .parsers import PageResult, RecordParser


@part
class ShapedParser(RecordParser):
    """It follows the same links. With `unique`, the frontier drops the records that repeat another."""

    _shape: RecordShape
    _stats: Stats

    def wants_body(self, request: Request, response: Response) -> bool:
        return super().wants_body(request, response) or self._shape.wants_text(response.headers)

    def _records(self, result: PageResult, page: Page | None) -> list[Item]:
        if result.is_withheld and page is not None:
            return []
        shape, identity = self._shape, None
        reading = None if page is None else Reading(shape, page, self._agents)
        is_2xx = page is not None and 200 <= page.status < 300
        if shape.unique:
            if _has_moved(result, reading):
                self._stats.moved += 1
                return []
            if reading is None or not is_2xx or result.job.is_requisite:
                return []
            if reading.noindex:
                self._stats.noindex += 1
                return []
            shape.canonicals.note(fingerprint := reading.fingerprint())
            identity = BETWEEN_IDENTITIES.join(fingerprint.identities())
        record = self._record(result, page) | further_keys(shape, reading, result.job.timing)
        if result.job.is_requisite and shape.content is not None:
            record["content"] = None  # which also keeps it out of a folder of Markdown
        item = self._item(record | self._described(page))
        if is_2xx and reading is not None:
            self._stats.unmatched += reading.is_unmatched
            self._stats.shells += reading.is_shell()
        return [item._replace(identity=identity)]


def _has_moved(result: PageResult, reading: Reading | None) -> bool:
    """Whether it is 2xx and only refreshes to another. A seed's hop that is not followed leaves no page."""
    if result.status is None or not 200 <= result.status < 300:
        return False
    return result.location is not None if reading is None else reading.has_moved
