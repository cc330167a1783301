"""The requests that lead on from a page: the types of their keywords, and a form's."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from trio_crawl._model import Callback, Download, Request
from trio_crawl._page.queries import naming

if TYPE_CHECKING:
    from trio_crawl._web.html import Document

Fields: TypeAlias = Mapping[str, Any] | Iterable[tuple[str, Any]]


class SubmitKeywords(TypedDict, total=False):
    """The arguments of `Request` that a form leaves open."""

    headers: Mapping[str, str]
    params: Fields | None
    meta: Mapping[str, Any]
    priority: int
    refetch: bool
    outside: bool
    render: bool
    idempotent: bool


class FollowKeywords(SubmitKeywords, total=False):
    method: str
    body: bytes | str | None
    form: Fields | None
    json: Any


def download(request: Request, into: str | os.PathLike[str]) -> Download:
    from trio_crawl._web import filenames, urls

    if not isinstance(into, str | os.PathLike) or not isinstance(folder := os.fspath(into), str):
        raise TypeError(f"into must be the path of a folder, not {into!r}")
    if not folder or "\0" in folder:
        raise ValueError(f"into must be the path of a folder, not {into!r}")
    if request.render or request.method == "HEAD" or "range" in map(str.lower, request.headers):
        raise ValueError("a download is of a whole body as it is sent, so it takes no render, HEAD or Range")
    # A link that is no URL is skipped, as in any request. Its path is only there to be named.
    named = dataclasses.replace(request, url=urls.resolve(request.url) or "http://invalid/")
    name = filenames.download_name(named, frozenset(urls.TRACKING_PARAMS))
    given = {field.name: getattr(request, field.name) for field in dataclasses.fields(request)}
    return Download(**given, folder=folder, name=name)


def submit(
    document: Document,
    url: str,
    css: str,
    fields: Fields | None,
    callback: Callback | None,
    keywords: SubmitKeywords,
) -> Request:
    from trio_crawl._web import submission, urls

    if unknown := sorted(keywords.keys() - SubmitKeywords.__annotations__.keys()):
        raise TypeError(
            f"submit takes no {unknown[0]}: the form says how it is sent, and values go in fields"
        )
    if callable(fields):
        raise TypeError("submit's second argument is fields; give the function as callback=")
    given, forms = submission.checked_fields(fields), document.forms
    with naming("CSS selector", css):
        matches = forms.tree.select(css)
    where = f"{css[:200]!r} on {urls.without_password(url)[:200]}"
    form = forms.find(matches, given)
    if form is None:
        cause = f"it matches a <{matches[0].tag[:40]}> that sends none" if matches else "it matches nothing"
        raise ValueError(f"no form is found by {where}: {cause}")
    try:
        target, headers, body = submission.submit(form, given, document, url)
    except ValueError as error:
        raise ValueError(f"the form {where} cannot be sent: {error}") from None
    own = dict(keywords.get("headers") or ())
    replaced = {name.lower() for name in own}
    keywords["headers"] = {
        name: value for name, value in headers.items() if name.lower() not in replaced
    } | own
    return Request(target, callback, body=body, **keywords)
