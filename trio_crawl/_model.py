"""Requests, responses and failures: the plain data that every layer shares."""

from __future__ import annotations

import json
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, InitVar, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias
from urllib.parse import unquote_plus, urlencode

if TYPE_CHECKING:
    from pathlib import Path

    from ._page import Page

    Callback: TypeAlias = Callable[[Page], object]
else:
    Callback = Callable[[Any], object]  # which `typing.get_type_hints` can resolve

HeaderFields: TypeAlias = (
    Mapping[str, str] | Mapping[str, str | bytes] | Iterable[tuple[str | bytes, str | bytes]]
)

CREDENTIAL_HEADERS = frozenset({"authorization", "cookie", "proxy-authorization"})
IDEMPOTENT_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "PUT", "DELETE"})

_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_UNSENDABLE = r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]"
_FRAMING_HEADERS = frozenset({"content-length", "transfer-encoding"})


class Headers(Mapping[str, str]):
    """Response headers. Look-up ignores case, and repeated fields are joined with commas.

    `fields` is a mapping, or pairs of a name and a value.
    """

    __slots__ = ("_fields",)

    def __init__(self, fields: HeaderFields = ()) -> None:
        self._fields: dict[bytes, list[bytes]] = {}
        if not isinstance(fields, list) and isinstance(fields, Mapping):  # the first test is much the quicker
            fields = fields.pairs() if isinstance(fields, Headers) else list(fields.items())
        for name, value in fields:
            self._fields.setdefault((name if isinstance(name, bytes) else name.encode()).lower(), []).append(
                value if isinstance(value, bytes) else value.encode()
            )

    def raw(self, name: str) -> list[bytes]:
        """Every value of the field `name`, as the bytes that were received."""
        return self._fields.get(name.lower().encode()) or []

    def get_list(self, name: str) -> list[str]:
        """Every value of the field `name`."""
        return [_header_text(value) for value in self.raw(name)]

    def pairs(self) -> list[tuple[bytes, bytes]]:
        """Every field as it was received, its name in lower case."""
        return [(name, value) for name, values in self._fields.items() for value in values]

    def __getitem__(self, name: str) -> str:
        if values := self.raw(name):
            return _header_text(b", ".join(values))
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return map(_header_text, self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return f"Headers({dict(self)!r})"


def received(fields: list[tuple[bytes, bytes]]) -> Headers:
    """`Headers` for fields from the wire, made in one step where none is repeated."""
    headers = Headers.__new__(Headers)
    headers._fields = {name.lower(): [value] for name, value in fields}
    return headers if len(headers._fields) == len(fields) else Headers(fields)


def has_any(headers: Headers, names: frozenset[bytes]) -> bool:
    """A quick test for fields that are seldom there. The names are in lower case."""
    return not headers._fields.keys().isdisjoint(names)


def _header_text(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")


def checked_headers(
    headers: Mapping[str, str] | Iterable[tuple[str, str]] | None, option: str = "headers"
) -> dict[str, str]:
    """A copy of request headers, refusing any that could not be sent as one field."""
    if isinstance(headers, (str, bytes)):
        raise ValueError(f"{option} must map names to values")
    checked = {}
    for name, value in dict(headers or ()).items():
        if not isinstance(name, str) or not _TOKEN.fullmatch(name):
            raise ValueError(f"{option}: {name!r} is not a header name")
        if name.lower() in _FRAMING_HEADERS:
            raise ValueError(f"{option}: {name} is set from the body and cannot be given")
        # The value stays out of the message, as it may be a secret.
        if not isinstance(value, str) or re.search(_UNSENDABLE, value):
            raise ValueError(f"{option}: the value of {name} must be text with no control characters")
        checked[name] = value.strip(" \t")
    return checked


@dataclass(frozen=True, slots=True)
class Request:
    """Something to fetch: a callback yields it, a crawl starts from it, or a `Client` sends it.

        yield Request("https://books.example/search", self.results, form={"author": "Austen"})

    A crawl fetches it once: two requests are the same if their method, normalised URL and body are.
    For a link on a page, `Page.follow` builds one from a relative URL.

    With a `state`, requests are stored. Then `callback` must be a method of the spider marked `@callback`,
    `meta` must be JSON-compatible, and credentials belong in `Http.headers`, which are never stored.

    Args:
        url: An absolute http or https URL.
        callback: What reads its `Page`. With None, the default, that is the spider's `parse`.
        method: The default is POST if there is a `body`, `form` or `json`, and otherwise GET.
            A POST or a PATCH is not retried, unless it is `idempotent`.
        params: A mapping or pairs to put in the URL's query, in place of any there of the same names. A list
            gives a name several values, and None gives it none. There are none by default. They become part
            of `url`, so the attribute is always None.
        headers: Sent with this request, beside those of `Http`. There are none by default.
        body: Bytes, or a string to send as UTF-8. By default there is no body of any kind.
        form: Or a mapping or pairs, to send as an HTML form does. A list gives a name several values.
            With the method GET or HEAD, it goes in the query as `params` do.
        json: Or a value to send as JSON.
        meta: Your own data, handed on as `page.meta`. It is empty by default.
        priority: Higher goes first within a host, but not before another host. The default is 0.
        refetch: Whether to fetch it though it has been seen. The default is False.
        outside: Whether it and its redirects may lie outside the scope, though not where `Scope.exclude`
            rules out. The default is False.
        render: Whether its page goes through the browser, whatever the crawl's own option says.
            The default is False.
        idempotent: Whether sending it twice does no harm whatever its method, as with a search by POST. It is
            then retried as a GET is. The default is False.

    Raises:
        TypeError: If an argument is of the wrong type, or `json` is not JSON.
        ValueError: If it has two kinds of body, a method or header that cannot be sent, or a priority that
            is no whole number within a billion of 0.
    """

    url: str
    callback: Callback | None = None
    _: KW_ONLY
    method: str = ""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)
    body: bytes | str | None = field(default=None, repr=False)
    form: Mapping[str, Any] | Iterable[tuple[str, Any]] | None = field(default=None, repr=False, hash=False)
    json: Any = field(default=None, repr=False, hash=False)
    meta: Mapping[str, Any] = field(default_factory=dict, hash=False)
    priority: int = 0
    refetch: bool = False
    outside: bool = False
    render: bool = False
    params: Mapping[str, Any] | Iterable[tuple[str, Any]] | None = field(default=None, repr=False, hash=False)
    idempotent: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.url, str):
            raise TypeError(f"url must be a string, not {self.url!r}")
        if self.callback is not None and not callable(self.callback):
            raise TypeError(f"callback must be a function, not {self.callback!r}")
        if not isinstance(self.priority, int) or abs(self.priority) > 10**9:
            raise ValueError(f"priority must be a whole number within a billion of 0, not {self.priority!r}")
        if not isinstance(self.render, bool):
            raise TypeError(f"a Request's render must be True or False, not {self.render!r}")
        if not isinstance(self.idempotent, bool):
            raise TypeError(f"idempotent must be True or False, not {self.idempotent!r}")
        if self.body is not None and not isinstance(self.body, bytes | str):
            raise TypeError("body must be bytes or a string; for other data use form or json")
        bodies = (self.body is not None) + (self.form is not None) + (self.json is not None)
        if bodies > 1:
            raise ValueError("give only one of body, form and json")
        method = self.method.upper() or ("POST" if bodies else "GET")
        if method != "GET" and not _TOKEN.fullmatch(method):
            raise ValueError(f"method: {self.method!r} is not an HTTP method")
        object.__setattr__(self, "method", method)
        object.__setattr__(self, "headers", checked_headers(self.headers))
        object.__setattr__(self, "meta", dict(self.meta or ()))
        if self.params is not None:
            self._move_to_query("params")
        if self.form is not None and method in ("GET", "HEAD"):
            self._move_to_query("form")
        if self.form is not None and not isinstance(self.form, Mapping):
            object.__setattr__(self, "form", list(self.form))
        if bodies:
            payload(self)  # a body that cannot be encoded fails here, in the code that made it

    def _move_to_query(self, name: str) -> None:
        """The field is emptied, or a copy with another URL, as for a redirect, would get it again."""
        object.__setattr__(self, "url", _with_query(self.url, getattr(self, name), name))
        object.__setattr__(self, name, None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Download(Request):
    """A `Request` whose body goes to a file, as `Page.download` makes it. A redirect keeps its `path`."""

    folder: str  # as it was given
    name: str  # within that

    @property
    def path(self) -> Path:
        """Where the file will be."""
        from pathlib import Path  # which is slow to import

        return Path(self.folder, self.name)


@dataclass(frozen=True, slots=True)
class File:
    """A download that is whole and on disk: its `path`, its `size` in bytes, and its `sha256` in hex."""

    path: Path
    size: int
    sha256: str


def _with_query(url: str, fields: Mapping[str, Any] | Iterable[tuple[str, Any]], option: str) -> str:
    try:
        if isinstance(fields, str | bytes):
            raise TypeError
        given = [(name, value) for name, value in (fields.items() if isinstance(fields, Mapping) else fields)]
    except (TypeError, ValueError):
        raise TypeError(f"{option} must be a mapping, or pairs of a name and a value") from None
    pairs = []
    for name, values in given:
        if isinstance(values, Mapping):
            raise TypeError(f"{option}: the value of {name} is a mapping, which a query cannot hold")
        is_many = isinstance(values, Iterable) and not isinstance(values, str | bytes)
        pairs += [(name, value) for value in (values if is_many else [values]) if value is not None]
    address, hash_mark, fragment = url.partition("#")
    path, _, query = address.partition("?")
    names = {str(name) for name, _ in given}
    kept = [pair for pair in query.split("&") if unquote_plus(pair.partition("=")[0]) not in names]
    query = "&".join(filter(None, [*kept, urlencode(pairs)]))
    return path + ("?" if query else "") + query + hash_mark + fragment if given else url


def is_repeatable(request: Request) -> bool:
    """P8: whether it may be sent again though the server may have acted on it."""
    return request.idempotent or request.method in IDEMPOTENT_METHODS


def payload(request: Request) -> tuple[bytes | None, str | None]:
    """A request's body as bytes, and the Content-Type that its form implies."""
    if request.form is not None:
        fields = request.form.items() if isinstance(request.form, Mapping) else request.form
        return urlencode(list(fields), doseq=True).encode(), "application/x-www-form-urlencoded"
    if request.json is not None:
        return json.dumps(request.json, separators=(",", ":"), allow_nan=False).encode(), "application/json"
    return request.body.encode() if isinstance(request.body, str) else request.body, None


@dataclass(frozen=True, slots=True, init=False)
class Response:
    """The answer to one exchange, as a `Fetcher` returns it and middleware sees it.

        Response(200, {"Content-Type": "text/html"}, "<title>Home</title>")

    Each argument is also an attribute, and none can be changed.

    Args:
        status: The HTTP status.
        headers: A mapping or pairs, none by default. In the attribute, look-up ignores case and repeated
            fields are joined with commas; `get_list(name)` keeps them apart.
        body: Its bytes, already decompressed, and empty by default. A string is stored as UTF-8.
    """

    status: int
    headers: Headers
    body: bytes = field(repr=False)

    def __init__(self, status: int, headers: HeaderFields = (), body: bytes | str = b"") -> None:
        object.__setattr__(self, "status", status)
        object.__setattr__(self, "headers", headers if type(headers) is Headers else Headers(headers))
        object.__setattr__(self, "body", body.encode() if isinstance(body, str) else body)


class FetchError(Exception):
    """A page could not be had. A complete answer of any status, even a 404 or a 500, is no error.

    A `Client` raises it. A `Fetcher` or middleware raises it to fail an exchange, which is then retried
    if the kind is `timeout`, `connect` or `protocol`. In a crawl it fails one page only.

    Attributes:
        kind: A stable word, such as `dns`, `connect`, `tls`, `timeout`, `protocol`, `decode`, `too_large`,
            `redirect`, `private`, `robots`, `purpose`, `blocked`, `parked`, `render`, `file` or `callback`.
            More may be added.
        message: What happened, for a person to read.
        status: That of the page's last response, if one began, or else None. It is no argument.
    """

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind
        self.message = message
        self.status: int | None = None  # of a response that began and then failed

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


class Disallowed(FetchError):
    """robots.txt forbids the URL, so it was not requested.

    A `Client` raises it. Middleware may raise `Disallowed()` to skip a page for reasons of its own.
    `kind` defaults to `"robots"`, and `message` to a sentence that says so. It is `"purpose"` if the site
    refuses `Politeness.purpose`, in robots.txt or in the response.
    """

    def __init__(self, kind: str = "robots", message: str = "robots.txt disallows this URL") -> None:
        super().__init__(kind, message)


class Fetcher(Protocol):
    """An async function that makes one exchange, with no retries and no redirects.

    It takes a `Request`, and returns a `Response` or raises `FetchError`. Given as `fetcher=`, it replaces
    the network, for robots.txt too; pacing, retries and redirects still apply.

        async def canned(request):
            return Response(200, {"Content-Type": "text/html"}, "<title>Home</title>")

        run("https://docs.example/", fetcher=canned)

    Middleware is a function that takes one fetcher and returns another.
    """

    async def __call__(self, request: Request, /) -> Response: ...


Middleware: TypeAlias = Callable[[Fetcher], Fetcher]


@dataclass(frozen=True)
class Failure:
    """What `Spider.failed` is given: a page that ended in an error, or in a status of 400 and up.

    Attributes:
        request: The page's first request, before any redirect, with its `meta`.
        status: That of the last response, or None if there was none.
        kind: The kind of the `FetchError`, `"callback"` if your own code raised, or `"status"` if only
            the status is wrong.
        message: What happened, for a person to read.
        page: The last response as a `Page`, to read an error's body from, or None if there was none.
    """

    request: Request
    status: int | None
    kind: str
    message: str
    if TYPE_CHECKING:
        page: Page | None = None
    else:  # no field, so that a failure can be stored as an item
        page: InitVar[Any] = None

        def __post_init__(self, page: Page | None) -> None:
            object.__setattr__(self, "page", page)


class CrawlError(Exception):
    """The run as a whole failed, as opposed to one page.

    `open_crawl` and `run` raise it if an output or the report cannot be written, a state or an output is
    refused, or the browser cannot start. With a `state`, mend the cause and run the same crawl again.
    """


ANY_ORIGIN = "*"  # for a state of version 1, which does not say which have answered


@dataclass(slots=True)
class HostState:
    """What a crawl remembers of a host from one run to the next. A state stores it by these field names."""

    paused_until: float = 0.0  # wall time
    crawl_delays: Mapping[str, float] = field(default_factory=dict)  # by origin
    requests: int = 0
    pages: int = 0
    errors: int = 0
    paused: float = 0.0
    waited: float = 0.0
    problem: str | None = None
    # Since version 2 of the state:
    answered: Sequence[str] = ()  # the origins that have
    worked: Sequence[Any] = ()  # of the last page that did: its URL, whether as a seed, and its method
    health: Mapping[str, Any] | None = None  # during a run of failures
    usual: float | None = None  # seconds to an answer
    is_straining: bool = False
    is_resting: bool = False  # `paused_until` is our own doing, not a pause that it asked for

    @property
    def crawl_delay(self) -> float:
        return max(self.crawl_delays.values(), default=0.0)

    def take_off(self, pages: int, errors: int) -> None:
        """For failed pages that are queued again. `redis.lua` does the same to a stored state."""
        self.pages, self.errors = max(0, self.pages - pages), max(0, self.errors - errors)
        if errors:
            self.problem = None


# States and reports keep a host's problem as a sentence. Only these know how the kinds of it begin.
def parked_because(why: str) -> str:
    return f"parked: {why}"


def is_parked(problem: str | None) -> bool:
    return problem is not None and problem.startswith("parked: ")


def slowed_because(why: str) -> str:
    return f"slowed: {why}"


def is_slowed(problem: str | None) -> bool:
    return problem is not None and problem.startswith("slowed: ")


class ItemLog(NamedTuple):
    """The items that a state holds, in order, as JSON texts."""

    length: int
    read: Callable[[int, int], Awaitable[list[str]]]  # from where, and at most how many; it gives one or more
