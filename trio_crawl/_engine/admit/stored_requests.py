"""A `Request` as a state stores it. Its URL and priority are the entry's own."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable, Iterable
from typing import Any

from ..._api.spider import Spider, is_marked
from ..._model import CREDENTIAL_HEADERS, Download, Request, payload
from ..._stores.protocol import to_json


def pack(request: Request, spider: Spider | None, secret: Iterable[str] = ()) -> str:
    """Raises `ValueError` or `TypeError` for a request that cannot be stored."""
    headers = dict(request.headers)
    for name in headers:
        if name.lower() in {*CREDENTIAL_HEADERS, *map(str.lower, secret)}:
            option = "headers" if name.lower() in CREDENTIAL_HEADERS else "secret_headers"
            raise ValueError(
                f"with a state, a Request cannot carry {name}, as it would be stored; use Http.{option}"
            )
    body, content_type = payload(request)
    if content_type is not None and "content-type" not in map(str.lower, headers):
        headers["Content-Type"] = content_type
    fields = {
        "callback": request.callback and _name_of(request.callback, spider),
        "method": request.method,
        "headers": headers,
        "body": None if body is None else base64.b64encode(body).decode(),
        "meta": request.meta,
        "refetch": request.refetch or None,
        "outside": request.outside or None,
        "render": request.render or None,
        "idempotent": request.idempotent or None,
        "download": [request.folder, request.name] if isinstance(request, Download) else None,
    }
    try:
        return to_json({name: value for name, value in fields.items() if value not in (None, {})})
    except (TypeError, ValueError) as error:
        raise TypeError(f"with a state, a Request's meta must be JSON: {error}") from None


def unpack(text: str, url: str, priority: int, spider: Spider | None) -> Request:
    fields = json.loads(text)
    if "body" in fields:
        fields["body"] = base64.b64decode(fields["body"])
    name = fields.pop("callback", None)
    kind: type[Request] = Request
    if "download" in fields:
        kind, (fields["folder"], fields["name"]) = Download, fields.pop("download")
    return kind(url, name and _method_named(name, spider), priority=priority, **fields)


def _name_of(callback: Callable[..., Any], spider: Spider | None) -> str:
    name: str = getattr(callback, "__name__", repr(callback))
    if getattr(spider, name, None) != callback or not is_marked(spider, name):
        raise ValueError(
            f"with a state, the callback {name} must be a method of the spider, marked with @callback"
        )
    return name


def _method_named(name: str, spider: Spider | None) -> Callable[..., Any]:
    if is_marked(spider, name):
        method: Callable[..., Any] = getattr(spider, name)
        return method

    def missing(page: object) -> None:
        raise LookupError(f"the state names the callback {name}, which the spider no longer has")

    missing.__name__ = name
    return missing
