"""Faults in the browser's requests and lifetime."""

from .planting import VISIT, mutant

# fmt: off
MUTANTS = [
    mutant("B1", "a browser's hop unchecked",
           (VISIT, "Visit.fetch", "partial(self._exchange, request)", "partial(self._session.gate.exchange, self._session.hosts[urls.split(request.url)[1]], lambda: True, request, FetchContext(0, self._privileges, body=self._session._body)) if hops else ...")),
    mutant("B1", "a page's resources unpaced",
           (VISIT, "Visit._exchange", "_, answer = await self._session.fetch_to_the_end(request, context, follow=False)", "self._session.hosts[urls.split(request.url)[1]].mark = -1e9; ...")),
    mutant("B2", "the browser left running",
           ("_api/rendering.py", "Rendering.aclose", "await self._renderer.aclose()", "pass")),
]
# fmt: on
