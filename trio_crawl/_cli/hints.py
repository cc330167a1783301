"""The option that would take in a host which the crawl's links led to."""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection

from .._engine.admit.outsiders import Outsiders
from .._printable import counted
from .._web.patterns import deferred

_MOST_HINTS = 3
# A URL's host may hold `$`, quotes and more. No real one does, so such a name is never offered for pasting.
_PLAIN_HOST = deferred(r"\w[\w.-]*|\[[0-9a-f:]+\]", re.ASCII)


def scope_hints(outsiders: Outsiders, inherited: Collection[str] = ()) -> list[str]:
    """`inherited` is a spider's domains. `--allow-domain` would replace them, so a hint repeats them."""
    causes = {host: f"Links lead to {host}, a seed's www twin" for host in outsiders.twins()}
    for host in outsiders.often_linked():
        causes.setdefault(host, f"Many links lead to {host}")
    return _hints(causes, "crawl it too", inherited)


def download_hints(outsiders: Outsiders, inherited: Collection[str] = ()) -> list[str]:
    """A site's files are often on another host, which its links redirect to."""
    redirects = outsiders.redirected_to()
    causes = {host: f"{counted(count, 'redirect')} led to {host}" for host, count in redirects}
    return _hints(causes, "save files from it", inherited)


def _hints(causes: dict[str, str], aim: str, inherited: Collection[str]) -> list[str]:
    lines = []
    for host in list(filter(_PLAIN_HOST.fullmatch, causes))[:_MOST_HINTS]:
        option = shlex.join(word for domain in (host, *inherited) for word in ("--allow-domain", domain))
        lines.append(f"{causes[host]}, which is out of scope. To {aim}, add: {option}")
    return lines
