"""Faults in fetching, reading and obeying robots.txt."""

from .planting import JOBS, ROBOTS, mutant

# fmt: off
MUTANTS = [
    mutant("P3", "pages sent while robots.txt is pending",
           (ROBOTS, "RobotsCache.look_up", "self._lookups[origin] = self._new_lookup(origin, host)", "...; self._known[origin] = _Known(Robots(404), 1e99)")),
    mutant("P3", "robots.txt keyed by host",
           (ROBOTS, "RobotsCache._keep", "self._known[origin] = _Known(what, now + LIFETIME)", "...; self._known[origin + ':8443'] = self._known[origin]")),
    mutant("P3", "robots.txt never refreshed",
           (ROBOTS, "RobotsCache._keep", "LIFETIME", "1e99")),
    mutant("P3", "robots.txt fetched again and again",
           (ROBOTS, "RobotsCache._keep", "LIFETIME", "60")),
    mutant("P3-days", "a failure stands for a day",
           (ROBOTS, "RobotsCache._keep", "LIFETIME_OF_A_FAILURE", "LIFETIME")),
    mutant("P4-days", "a failure drops the last good rules",
           (ROBOTS, "RobotsCache._stand_in", "return last", "return Robots(None)")),
    mutant("P4", "redirect target unchecked",
           (ROBOTS, "RobotsCache.permit", "robots.refusal(target)", "None if context.attempt.chain else ...")),
    mutant("P4", "checked only when queued",
           (JOBS, "Jobs._admit", "self._closed", "vars(self._session.robots).setdefault('barred', {}).update({job.url: self._session.is_refused(origin, job.host, target, job.privileges, now)}) or ..."),
           (ROBOTS, "RobotsCache.permit", "robots.refusal(target)", "... if self.barred.get(request.url, True) else None")),
    mutant("P5", "5xx read as allow",
           ("_fetch/robots_rules.py", "failure_of", "result.status not in UNREACHABLE", "result.status != 429")),
    mutant("P5", "no answer read as allow",
           ("_fetch/robots_rules.py", "failure_of", "result.kind == 'redirect'", "True")),
    mutant("P18", "robots.txt's preferences ignored",
           ("_fetch/robots_rules.py", "Robots.refusal", "self.usage is not None", "False")),
    mutant("P18", "a consent wins a tie",
           ("_web/robots.py", "usage_rules", "_Matcher(rules, tie_allows=False)", "_Matcher(rules)")),
    mutant("P18", "a response that refuses gives its item",
           ("_engine/visit/pages.py", "PageHandler._withhold", "parsed.items.clear()", "pass")),
    mutant("P18", "noai in a meta tag ignored",
           ("_web/usage.py", "in_markup", "document.is_html", "False")),
    mutant("P18", "a reservation keeps a search engine out",
           ("_web/usage.py", "in_headers", "purpose.startswith('ai-')", "True")),
    mutant("P18", "a withheld page is not counted",
           ("_engine/visit/pages.py", "PageHandler._withhold", "is_failure(finish.state)", "True")),
]
# fmt: on
