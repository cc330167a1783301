"""Between the DevTools protocol's requests and responses, and ours."""

from __future__ import annotations

from base64 import b64decode, b64encode
from typing import Any

from .._model import Headers, Request, Response
from .._page import Page, encoding_of
from .._web import mime

# These describe the bytes as they travelled, which nobody sees again.
_OF_THE_WIRE = frozenset(
    {b"content-digest", b"content-encoding", b"content-length", b"content-md5", b"transfer-encoding"}
)
_KEPT_FROM_THE_BROWSER = _OF_THE_WIRE | {
    *(b"set-cookie", b"clear-site-data"),  # the jar decides
    *(b"alt-svc", b"nel", b"report-to", b"reporting-endpoints", b"speculation-rules"),
    *(b"content-disposition", b"refresh"),
}
# No popups, dialogs, downloads or WebSockets. A site's own policy holds as well.
_POLICY = b"sandbox allow-scripts allow-same-origin allow-forms; connect-src http: https: data: blob:"
_CALLS = frozenset({"Fetch", "XHR", "Preflight"})
_ASSETS = frozenset({"Script", "Stylesheet", "Other"})  # a worker's script is of the last kind
_PIXEL = b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'


def is_asset(paused: dict[str, Any]) -> bool:
    return paused["resourceType"] in _ASSETS


def wanted_request(paused: dict[str, Any]) -> Request | None:
    """None for what no document depends on: images, fonts, media, frames, beacons, streams, guesses."""
    asked = paused["request"]
    headers = {name.lower(): value for name, value in asked["headers"].items()}
    if paused["resourceType"] not in _CALLS | _ASSETS or "sec-purpose" in headers:
        return None
    if is_asset(paused) and (asked["method"] != "GET" or headers.get("accept", "").startswith("image/")):
        return None
    if headers.get("accept") == "text/event-stream":
        return None
    headers.pop("content-length", None)
    try:
        parts = [b64decode(part["bytes"]) for part in asked.get("postDataEntries", ())]
        body = b"".join(parts) if parts else None
        return Request(asked["url"], method=asked["method"], headers=headers, body=body)
    except (KeyError, ValueError):  # a body that is a stream, or a header that cannot be sent
        return None


def blank_image(paused: dict[str, Any]) -> Response:
    """It stands for any image. A refusal would run `onerror`, which swaps or removes a sound image too."""
    origin = Headers(paused["request"]["headers"]).get("origin", "*")
    headers = {
        "Content-Type": "image/svg+xml",
        "Access-Control-Allow-Origin": origin,
        "Access-Control-Allow-Credentials": "true",
        "Cross-Origin-Resource-Policy": "cross-origin",
    }
    return Response(200, headers, _PIXEL)


def fulfilment(response: Response) -> dict[str, Any]:
    fields = [pair for pair in response.headers.pairs() if pair[0] not in _KEPT_FROM_THE_BROWSER]
    return {
        "responseCode": response.status,
        "responsePhrase": "OK" if response.status == 200 else "-",  # it knows none for unusual statuses
        "binaryResponseHeaders": b64encode(b"\0".join(b"%s: %s" % pair for pair in fields)).decode(),
        "body": b64encode(response.body).decode(),
    }


def document_of(page: Page) -> Response:
    """The fetched body, labelled so that the browser decodes it as the crawler did."""
    fields = _typed(page.headers, encoding_of(page))
    return Response(200, [*fields, (b"content-security-policy", _POLICY)], page.body)


def rendered_headers(page: Page) -> Headers:
    return Headers(_typed(page.headers, "utf-8"))


def _typed(headers: Headers, charset: str) -> list[tuple[bytes, bytes]]:
    kind = mime.XHTML if mime.media_type(headers) == mime.XHTML else "text/html"
    kept = [pair for pair in headers.pairs() if pair[0] not in _OF_THE_WIRE and pair[0] != b"content-type"]
    return [*kept, (b"content-type", f"{kind}; charset={charset}".encode())]
