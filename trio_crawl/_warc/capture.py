"""From one exchange to its records."""

from __future__ import annotations

from .._fetch.exchange import Exchange, Recording
from .._model import Headers, payload
from .._web import urls
from .records import NOT_MODIFIED, Block, Record, new_id, request_head, response_head
from .secrets import may_be_a_login, public_fields, public_request_fields, public_url
from .writer import Writer

_IN_MEMORY = 2**20  # of one body
_CUT_BY = {"too_large": "length", "timeout": "time", "connect": "disconnect", "protocol": "disconnect"}


class Capture(Recording):
    """Owns what has come of one exchange, until it hands that to the writer."""

    def __init__(self, exchange: Exchange, writer: Writer, secret: frozenset[bytes], limit: int) -> None:
        super().__init__(limit)
        self._exchange = exchange
        self._writer = writer
        self._secret = secret
        self._response: Block | None = None
        self._place = 0
        self.sent_at: float | None = None  # on the wall clock

    def begin_response(self) -> None:
        assert self._exchange.status is not None
        fields = public_fields(self.fields or self._exchange.headers.pairs(), self._secret)
        self._response = Block(response_head(self._exchange.status, fields, is_decoded=self.is_decoded))

    def add(self, chunk: bytes) -> None:
        assert self._response is not None
        self._response.add(chunk)

    async def drain(self) -> None:
        if self._response is not None and self._response.in_memory >= _IN_MEMORY:
            await self._writer.spill(self._response)

    async def settle(self) -> None:
        await self._writer.wait_for(self._place)

    def truncation(self) -> str | None:
        """Why the response's body is not whole, in the words of WARC-Truncated."""
        exchange = self._exchange
        if self._response is None or exchange.is_whole or self.is_whole:
            return None
        lengths = [] if "transfer-encoding" in exchange.headers else exchange.headers.raw("content-length")
        if lengths == [b"%d" % self._response.size]:
            return None
        return self.cut or _CUT_BY.get(exchange.error.kind if exchange.error else "", "unspecified")

    def end(self, shared: dict[str, str]) -> None:
        """The request comes second, so that a file ends in a small record, which is quick to check."""
        if self._response is None:
            records = [self._request_record(shared)]
        else:
            is_revisit, first = self._exchange.status == 304, new_id()
            own, tied = {"WARC-Record-ID": first, **shared}, {**shared, "WARC-Concurrent-To": first}
            answer = _revisit(own) if is_revisit else self._response_record(self._response, own)
            records = [answer, self._request_record(tied)]
            if is_revisit:
                records.append(_headers_of_a_revisit(self._response.head, tied))
        self._place, self._response = self._writer.add(records), None

    def _response_record(self, block: Block, shared: dict[str, str]) -> Record:
        fields = {"WARC-Type": "response", **shared, "Content-Type": "application/http; msgtype=response"}
        if (reason := self.truncation()) is not None:
            fields["WARC-Truncated"] = reason
        return Record(fields, block)

    def _request_record(self, shared: dict[str, str]) -> Record:
        exchange, request = self._exchange, self._exchange.request
        fields = {"WARC-Type": "request", "WARC-Record-ID": new_id(), **shared}
        fields["Content-Type"] = "application/http; msgtype=request"
        given, secret, body = exchange.request_headers, self._secret, payload(request)[0] or b""
        if body and may_be_a_login(body, exchange.role):
            fields["WARC-Truncated"], secret, body = "unspecified", secret | {b"content-length"}, b""
        sent = public_request_fields(given if isinstance(given, list) else Headers(given).pairs(), secret)
        target = urls.split(shared["WARC-Target-URI"])[2]
        return Record(fields, Block(request_head(request.method, target, sent), body))


def _revisit(shared: dict[str, str]) -> Record:
    """Its block is empty. With the 304 in it, pywb would replay that, and a browser show a blank page."""
    fields = {"WARC-Type": "revisit", **shared, "WARC-Profile": NOT_MODIFIED}
    return Record({**fields, "WARC-Refers-To-Target-URI": shared["WARC-Target-URI"]}, Block(b""))


def _headers_of_a_revisit(head: bytes, shared: dict[str, str]) -> Record:
    fields = {"WARC-Type": "metadata", "WARC-Record-ID": new_id(), **shared}
    content = b"status-line: " + head.removesuffix(b"\r\n")
    return Record({**fields, "Content-Type": "application/warc-fields"}, Block(b"", content))


def target_uri(url: str) -> str:
    return public_url(urls.bare(url).encode()).decode()
