"""What a page says: its links and their spellings, its refresh, its directives and its cookie."""

from __future__ import annotations

from collections.abc import Callable
from random import Random

Saying = tuple[str, dict[str, str]]  # markup, and headers


def _meta(name: str, content: str) -> Saying:
    return f'<meta name="{name}" content="{content}">', {}


def _tag(value: str) -> Saying:
    return "", {"X-Robots-Tag": value}


_TO_ALL = [_tag("nofollow"), _meta("robots", "nofollow"), _tag("noindex, NoFollow"), _meta("ROBOTS", "none")]
_TO_AN_AGENT = [
    _tag("other: nofollow"),
    _tag("trio-crawl: nofollow"),
    _meta("other", "nofollow"),
    _meta("Trio-Crawl", "noindex,nofollow"),
    _tag("trio-crawl: noindex, other: noarchive, none"),
    _tag("other: noindex, Trio-Crawl: max-snippet: 9, none"),
    _tag("max-image-preview: none"),
]


def anchor(has: Callable[[str], bool], origin: str, url: str, random: Random) -> str:
    if has("spellings"):
        spellings = [url, f"{url}#part", f"{url}?utm_source=x", url.replace("/p", "/%70")]
        url = random.choice([*spellings, url.replace("//h", "//H")])
    barred = has("nofollow") and random.random() < 0.2
    href = url.removeprefix(origin) if url.startswith(f"{origin}/") else url
    return f'<a href="{href}"{" rel=nofollow" * barred}>link</a>'


def refresh(path: str, random: Random, *, at_once: bool = False) -> Saying:
    delays = ("0", "0.0", "00", ".5") if at_once else ("1", "5", "10", "1.5")
    forms = zip(delays, ["; url={}", ";URL='{}'", ", {}", " ; Url = {}"], strict=True)
    content = "".join(random.choice(list(forms))).format(path)
    return random.choice(
        [(f'<meta http-equiv="Refresh" content="{content}">', {}), ("", {"Refresh": content})]
    )


def directive(has: Callable[[str], bool], is_home: bool, random: Random) -> Saying:
    """Seldom on a home page, where it may hide a whole site."""
    if has("directives") and random.random() < (0.25 if is_home else 0.6):
        return random.choice(_TO_AN_AGENT)
    return random.choice(_TO_ALL) if has("nofollow") and not is_home and random.random() < 0.2 else ("", {})


def cookie(name: str, domain: str, random: Random) -> Saying:
    where = ["", "; Path=/p1", f"; Domain={domain}", "; Domain=example", "; Secure", "; Domain=other.example"]
    return "", {"Set-Cookie": f"{name}={random.getrandbits(32)}{random.choice(where)}"}
