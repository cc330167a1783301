"""Session ids in URLs: which they are, and a URL without them.

Two pages that are taken for one lose a page unseen, so a name that could mean something else counts only
with a value that no person or counter would have made.
"""

from __future__ import annotations

import re
from urllib.parse import unquote

from trio_crawl._web.patterns import deferred

_ALWAYS = (
    r"jsessionid|jservsessionid\w{0,20}|phpsessid|phpsessionid|aspsessionid[a-z]{0,8}|asp\.net_sessionid"
    r"|cgisessid|cftoken|oscsid|zenid|xtcsid|bv_sessionid|bv_engineid"
)
_IF_RANDOM = r"_{0,2}sid|force_sid|sess(?:ion)?(?:[_-]?(?:id|key|token))?|cfid|s"
_NAME = f"(?:{_ALWAYS}|(?P<name>{_IF_RANDOM}))"

# These four are slow to compile, and most crawls never need them.
_IN_PATH = f"(?i)[;/]{_NAME}=(?P<value>[^/;&]*)"
_IN_QUERY = f"(?i)(?<![^&;?]){_NAME}=(?P<value>[^&;?]*)[&;]?"
_IN_A_VALUE = rf"(?i)%(?:3B|3F|26){_NAME}%3D(?P<value>[\w.!-]*)"  # as in `?next=`
# ASP.NET without cookies: `/(S(id))/`, `/(X(1)A(id)F(ticket))/`, and at first `/(id)/`.
_ASP_NET = r"/\((?:(?:X\(1\)|[ASF]\([\w-]{16,}\))+|[a-z0-5]{24})\)(?=/|$)"
_VBULLETIN = ("/showthread.php", "/showpost.php", "/forumdisplay.php", "/member.php")

_SHORTEST = 16
_HEX = deferred(r"[0-9a-f]{24}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_CHANGE = deferred(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])")
_ESCAPE = deferred("%..")
_HASH = deferred(r"[0-9a-f]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_BASE64 = deferred(r"[\w+/,-]{22,}={0,2}", re.ASCII)  # 128 bits. Product codes are shorter.


def looks_random(text: str) -> bool:
    """Whether it holds a hash, a UUID or a jumble of letters and digits. Too loose to merge pages by."""
    if len(text) < _SHORTEST:
        return False
    text = _ESCAPE.sub("-", text)
    return bool(_HEX.search(text)) or (len(_CHANGE.findall(text)) >= 4 and any(map(str.isdigit, text)))


def _is_token(value: str) -> bool:
    """Whether all of it is one random run, and not a number, a product code or a slug."""
    if len(value) < _SHORTEST or not any(map(str.isalpha, value := unquote(value))):
        return False
    changes = len(_CHANGE.findall(value))
    if _HASH.fullmatch(value):
        return len(value) >= 24 or changes >= 4
    if not (_BASE64.fullmatch(value) and any(map(str.isdigit, value))):
        return False
    if value.isalnum():
        return changes >= 4
    # Base64 has a mark here and there. A slug has more, and next to nothing of one case.
    marks = sum(not each.isalnum() for each in value.rstrip("="))
    rarer_case = min(sum(map(str.isupper, value)), sum(map(str.islower, value)))
    return changes >= 5 and rarer_case >= 4 and marks <= len(value) // 8


def guesses(url: str) -> list[str]:
    """The values that `without_session` takes out by their looks, and that could be a page's own id."""
    guessed: list[str] = []
    without_session(url, guessed)
    return guessed


def without_session(url: str, guessed: list[str] | None = None) -> str:
    """A bare URL with its session ids taken out."""
    lower = url.lower()
    # Nearly every URL leaves here, and these searches take a fraction of one pattern's time.
    is_named = "sid" in lower or "sess" in lower or "cftoken" in lower or "zenid" in lower or "bv_" in lower
    if not (is_named or "/(" in url or (".php?" in url and "s=" in url)):
        return url
    address, mark, query = url.partition("?")

    def kept(found: re.Match[str]) -> str:
        name = (found["name"] or "").lower()
        if name == "cfid":  # a counter, and a session's only beside its token
            is_session = "cftoken" in lower
        elif name == "s":  # anywhere else it is a search, or a signature
            is_session = address.endswith(_VBULLETIN) and _is_token(found["value"])
        else:
            is_session = not name or _is_token(found["value"])
            if is_session and name and guessed is not None:
                guessed.append(found["value"])
        return "" if is_session else found[0]

    start = address.index("/", 8)
    path = re.sub(_ASP_NET, "", re.sub(_IN_PATH, kept, address[start:])) or "/"
    if (rest := re.sub(_IN_QUERY, kept, query)) != query:
        rest = rest.rstrip("&;?")
        mark = mark if rest else ""
    return address[:start] + path + mark + re.sub(_IN_A_VALUE, kept, rest)
