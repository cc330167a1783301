"""One turn of one job in a round: what was known of its page, and what it turns out to be now."""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any

from ..._frontier.history import KnownPage, Yield
from ..._frontier.protocol import AS_REQUISITE, SECOND_VISIT
from ..._model import Headers, Request, Response
from ..._web.headers import http_date
from ..._web.signatures import is_signed
from ..schedule.job import Job
from .basis import digest

_LONGEST_VALIDATOR = 1024


class Fate(Enum):
    """What a round has learnt of a page."""

    READ = auto()
    UNCHANGED = auto()
    MISSING = auto()  # a 404 or a 410
    FAILED = auto()
    ELSEWHERE = auto()  # its redirect leads to a page in its own right
    REFUSED = auto()  # it was not asked for


@dataclass(eq=False, repr=False)
class Leads:
    """Where a page leads, before the scope has had its say. A state stores it by these field names."""

    links: list[str] = field(default_factory=list)
    nofollow: list[str] = field(default_factory=list)
    requests: list[tuple[str, int, str]] = field(default_factory=list)  # URL, priority and the stored form
    requisites: list[str] = field(default_factory=list)
    listed: list[str] = field(default_factory=list)  # if it is a sitemap
    nested: list[str] = field(default_factory=list)
    lastmods: dict[str, tuple[float, float]] = field(default_factory=dict)  # as `Lastmods.spans` has them
    own_sitemaps: list[tuple[str, str | None]] = field(default_factory=list)  # a seed's, and what named each
    redirect: str | None = None
    file: str | None = None  # where its body was saved
    file_sha256: str | None = None
    serves_twin: bool = False  # its answer did for its other role too, as a page or as a requisite

    def packed(self) -> bytes:
        given = {name: value for name, value in vars(self).items() if value}
        return zlib.compress(json.dumps(given, separators=(",", ":")).encode())

    @classmethod
    def of(cls, page: KnownPage) -> Leads:
        values: dict[str, Any] = {} if page.leads is None else json.loads(zlib.decompress(page.leads))
        return cls(**values)

    @property
    def is_sitemap(self) -> bool:
        return bool(self.listed or self.nested)


def name_of(key: str, first: Request, stored: object) -> str:
    """A key without the number that `refetch` gives it, which differs from round to round."""
    if first.refetch:
        return f"{key.partition('#')[0]}#{digest(str(stored))}"
    return key if key.endswith((SECOND_VISIT, AS_REQUISITE)) else key.partition("#")[0]


def names_for(job: Job, first: Request) -> list[str]:
    """The names under which the job's page may be known, its own first.

    Redirects that meet at a URL share one page. A callback has the page for itself, wherever it ends, and
    so has a link that leads to a signed URL, which is new each time.
    """
    is_its_own = first.callback is not None or is_signed(job.url)
    keys = [job.entry.key] if is_its_own else [job.at, job.entry.key]
    return list(dict.fromkeys(name_of(key, first, job.entry.source.request) for key in keys))


@dataclass(eq=False, repr=False)
class Visit:
    """The handlers fill it in, and it becomes the `Memo` of the job's commit."""

    first: Request
    name: str
    basis: str | None
    known: dict[str, KnownPage]  # by the names of `names_for`
    lastmod: float | None
    is_conditional: bool = False
    fate: Fate = Fate.REFUSED
    status: int | None = None
    headers: Headers | None = None  # if their validators speak for all that the page yields
    head: Response | None = None  # if its body is read only to be compared
    may_list_nothing: bool = True  # as it is plainly a sitemap, or was not asked for as one
    leads: Leads = field(default_factory=Leads)
    yields: list[Yield] = field(default_factory=list)

    @cached_property
    def last(self) -> KnownPage | None:
        """The page as it was last read, if the same answer would give the same again."""
        page, first = self.known.get(self.name), self.first
        is_usable = page and page.basis and page.basis == self.basis and first.method == "GET"
        return page if is_usable and not first.refetch else None

    @cached_property
    def _leads(self) -> dict[str, Leads]:
        return {name: Leads.of(page) for name, page in self.known.items()}

    @property
    def former_leads(self) -> list[Leads]:
        """Those that go on if the page is unchanged or has failed."""
        return [self._leads[name] for name in self.kept]

    @property
    def kept(self) -> list[str]:
        if self.fate is Fate.UNCHANGED:
            return [self.name]
        return list(self.known) if self.fate is Fate.FAILED else []

    def is_unmoved(self) -> bool:
        """R2: its sitemap says what it did when the page last answered."""
        return self.last is not None and self.lastmod is not None and self.last.lastmod == self.lastmod

    def former_file(self) -> str | None:
        return None if self.last is None else self._leads[self.name].file

    def former_digests(self) -> set[str]:
        return {leads.file_sha256 for leads in self._leads.values() if leads.file_sha256}

    def known_leads(self) -> Leads:
        return self._leads.get(self.name) or Leads()

    def was_a_sitemap(self) -> bool:
        return self.known_leads().is_sitemap

    def conditional(self, request: Request, *, past_a_cache: bool) -> Request:
        """R2: with the validators of its last answer."""
        if past_a_cache:
            request = replace(request, headers={"Cache-Control": "max-age=0", **request.headers})
        if (last := self.last) is None or any(name.lower().startswith("if-") for name in request.headers):
            return request
        conditions = {"If-None-Match": last.etag, "If-Modified-Since": last.modified}
        given = {name: value for name, value in conditions.items() if value is not None}
        self.is_conditional = bool(given)
        return replace(request, headers={**request.headers, **given})

    def as_known(self) -> KnownPage:
        if (headers := self.headers) is None:
            return KnownPage(status=self.status, leads=self.leads.packed())
        etag, modified = _validator(headers, "etag"), _validator(headers, "last-modified")
        if modified is not None and (sent := http_date(headers.get("date", ""))) is not None:
            # It counts whole seconds, so a second edit in the same one would never be seen.
            modified = modified if (http_date(modified) or sent) < sent else None
        return KnownPage(self.basis, self.status, etag, modified, self.lastmod, self.leads.packed())


def _validator(headers: Headers, name: str) -> str | None:
    value = next(iter(headers.get_list(name)), "")
    return value if 0 < len(value) <= _LONGEST_VALIDATOR and value.isascii() and value.isprintable() else None
