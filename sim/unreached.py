"""The code that keeps a rule, and why the specification does not take some of its branches."""

_FETCH = "gate health host hosts leases pace pacer probes robots robots_lookup robots_rules servers slots"
KEEPERS = [
    "_attempt.py",
    *(f"_fetch/{name}.py" for name in [*_FETCH.split(), "trust"]),
    *(f"_engine/schedule/{name}.py" for name in ("dispatcher", "doubts", "jobs", "lines", "scheduler")),
    *(f"_engine/admit/{name}.py" for name in ("budgets", "scope", "entries")),
]
# For each reason, the most branches that it excuses in each function.
UNREACHED = {
    "It needs two events in one instant, or a lease that ends in mid-request. Only a swarm meets that.": {
        "_fetch/gate.py Gate.exchange": 3,
        "_fetch/leases.py HostLeases.check": 1,
        "_fetch/robots_lookup.py Lookup._exchange": 1,
        "_engine/schedule/dispatcher.py Dispatcher._turn": 1,
        "_engine/schedule/jobs.py Jobs._admit": 1,
    },
    "It needs two rare things on one host: an outage or a budget, and a browser, redirect or old rules.": {
        "_fetch/probes.py Prober.probe": 2,
        "_fetch/robots.py RobotsCache.wait_for": 2,
        "_engine/schedule/jobs.py Jobs._pay_for": 2,
        "_engine/schedule/jobs.py Jobs._count_page": 1,
    },
    "It serves the link checker's outside hosts, and worlds only crawl.": {
        "_fetch/hosts.py Hosts.came_inside": 1,
        "_engine/admit/entries.py Entries._review": 1,
        "_engine/admit/scope.py ScopeFilter.adopt": 1,
        "_engine/admit/scope.py ScopeFilter.has_host": 1,
    },
    "It routes a spider's callbacks and meta, or refuses a bad Request. No rule covers those.": {
        "_engine/schedule/jobs.py Jobs.finish": 1,
        "_engine/admit/entries.py Entries.from_request": 1,
        "_engine/admit/entries.py Entries.invalid": 1,
        "_engine/admit/entries.py Entries.stored_form": 1,
        "_engine/admit/entries.py Entries._role": 2,
    },
    "It needs more links or sitemaps than a world has.": {
        "_engine/admit/budgets.py SitemapBudget.refusal": 2,
        "_engine/admit/entries.py Entries._offer": 1,
        "_engine/admit/entries.py Entries.is_news": 1,
        "_engine/schedule/jobs.py Jobs._admit": 1,
    },
    "It needs a spider's own `page.download`. The files of worlds are links, and pass the same gate.": {
        "_engine/admit/entries.py Entries.skip_state": 1,
        "_engine/admit/entries.py Entries._tell_of_skipped_file": 2,
        "_engine/admit/entries.py Entries._entry": 1,
    },
    "It only feeds the command line's live display, or its hint about hosts outside the scope.": {
        "_engine/schedule/jobs.py Jobs.granted": 1,
        "_engine/schedule/scheduler.py Scheduler.busy_hosts": 1,
        "_engine/admit/scope.py ScopeFilter.lacks_only_its_domain": 1,
    },
    "It needs `retry_failed` on a worker that joins, which no world has. `tests/redis` tries it.": {
        "_fetch/hosts.py Hosts.take_off": 2,
    },
    "The judge knows no site-local addresses.": {
        "_fetch/trust.py is_private": 1,
    },
    "It needs a request's own agent where there are no rules, or a second proxy that also refuses.": {
        "_fetch/robots_rules.py Robots.for_agent": 1,
        "_fetch/robots_lookup.py Lookup._ask_other_proxies": 3,
    },
    "No other case exists.": {"_engine/schedule/doubts.py Doubts.review": 1},
}
