"""Faults in where requests and secrets may go."""

from .planting import HTTP, LEDGER, TRUST, mutant

# fmt: off
MUTANTS = [
    mutant("P9", "domain matched by bare suffix",
           ("_engine/admit/scope.py", "ScopeFilter.__init__", "f'.{domain}'", "domain")),
    mutant("P9", "depth off by one",
           (LEDGER, "Ledger._waiting_state", "self._max_depth", "... + 1")),
    mutant("P9", "nofollow ignored",
           ("_engine/visit/pages.py", "PageHandler._add_links", "job.host.policy.nofollow", "False")),
    mutant("P9", "a folder matched by bare prefix",
           ("_web/folders.py", "Folders._is_below", "path[:end] in folders", "any(path.startswith(each[:-1]) for each in folders)")),
    mutant("P9-folders", "an escaped slash climbs out of a folder",
           ("_web/folders.py", "Folders._is_below", "_climbs_out(path[end:])", "False")),
    mutant("P9", "a seed's folder taken before its redirects",
           ("_engine/seeds.py", "Seeder._seed", "self._owes_folders", "True")),
    mutant("P9", "a delayed refresh moves a seed",
           ("_web/directives.py", "is_immediate", "_AT_ONCE.match(content) is not None", "True")),
    mutant("P9-requisites", "an excluded requisite is fetched",
           ("_engine/admit/scope.py", "ScopeFilter.skip_state", "self.exclusion(url)", "None")),
    mutant("P9-requisites", "a requisite's links are followed",
           ("_engine/visit/parsers.py", "RecordParser.parse", "not result.job.is_requisite", "True")),
    mutant("L1-requisites", "a requisite hides the page at its URL",
           ("_engine/visit/requisites.py", "Requisites._serves_twin", "not self._usual.wants_body(result.request, response)", "True")),
    mutant("S7-requisites", "a resumed crawl forgets that a linked file was a requisite",
           ("_engine/visit/pages.py", "PageHandler._add_links", "parsed.serves_twin", "False")),
    mutant("P10", "credentials follow a redirect",
           ("_fetch/net/http.py", "HttpNetwork._headers", "self._trust.may_send_credentials(origin, context.privileges)", "... or context.attempt.chain")),
    mutant("P10", "a secret header goes everywhere",
           (HTTP, "HttpNetwork.__init__", "{*CREDENTIAL_HEADERS, *self._secret, 'host'}", "{*CREDENTIAL_HEADERS, 'host'}")),
    mutant("P10", "a Referer's path goes to another origin",
           ("_web/referrers.py", "_between", "target.startswith(root)", "target[:5] == root[:5]")),
    mutant("P10", "a Referer goes from https to http",
           ("_web/referrers.py", "_between", "root.startswith('https:')", "False")),
    mutant("P11", "the guard checks names only",
           (TRUST, "Trust.public_addresses", "is_private(address)", "is_private(host)")),
]
# fmt: on
