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
        "_fetch/hosts.py Hosts._restore": 1,
        "_fetch/leases.py HostLeases.begin_leaving": 1,
        "_fetch/leases.py HostLeases.let_go": 1,
        "_fetch/leases.py HostLeases.lapse": 1,
        "_fetch/leases.py HostLeases.check": 1,
        "_fetch/robots_lookup.py Lookup._exchange": 1,
        "_fetch/slots.py Slots.take": 1,
        "_engine/schedule/dispatcher.py Dispatcher._turn": 1,
        "_engine/schedule/jobs.py Jobs._admit": 1,
        "_engine/schedule/jobs.py Jobs._dismiss": 2,
    },
    "It needs two rare things on one host: an outage or a budget, and a browser, redirect or old rules.": {
        "_fetch/gate.py Gate._wait_in_line": 1,
        "_fetch/probes.py Prober.probe": 2,
        "_fetch/robots.py RobotsCache.wait_for": 2,
        "_engine/schedule/dispatcher.py Dispatcher._work": 1,
        "_engine/schedule/jobs.py Jobs._pay_for": 2,
        "_engine/schedule/jobs.py Jobs._count_page": 1,
        "_engine/schedule/scheduler.py Scheduler.budget_returned": 1,
    },
    "It serves the link checker's outside hosts, and worlds only crawl.": {
        "_fetch/hosts.py Hosts.came_inside": 1,
        "_engine/admit/entries.py Entries._review": 1,
        "_engine/admit/scope.py ScopeFilter.adopt": 1,
        "_engine/admit/scope.py ScopeFilter.has_host": 1,
        "_engine/admit/scope.py ScopeFilter.skip_state": 1,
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
        "_engine/schedule/jobs.py Jobs._admit": 1,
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
