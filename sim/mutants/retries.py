"""Faults in what is tried again, how often and when."""

from .planting import ATTEMPT, LOOKUP, mutant

# fmt: off
MUTANTS = [
    mutant("P8", "one retry too many",
           (ATTEMPT, "next_step", "attempt.retries < retry.retries", "attempt.retries <= retry.retries")),
    mutant("P8", "any POST is retried",
           (ATTEMPT, "next_step", "attempt.is_repeatable", "True")),
    mutant("P8", "404 retried",
           (ATTEMPT, "_is_retryable", "retry.statuses", "{404, *retry.statuses}")),
    mutant("P8", "backoff does not grow",
           (ATTEMPT, "backoff", "2.0 ** min(number - 1, 200)", "1")),
    mutant("P8", "the retry count starts again at each hop",
           (ATTEMPT, "_hop", "attempt.retries", "0")),
    mutant("P8", "a redirect's target is retried thirty times",
           (ATTEMPT, "next_step", "retry.retries", "30 if attempt.chain else ...")),
    mutant("P8", "a redirect's target is retried with no backoff",
           (ATTEMPT, "next_step", "backoff(retry, again.retries, random)", "0.0 if attempt.chain else ...")),
    mutant("P8", "robots.txt is retried thirty times",
           (ATTEMPT, "next_step", "retry.retries", "30 if attempt.url.endswith('/robots.txt') else ...")),
    mutant("P8", "robots.txt is retried with no backoff",
           ("_fetch/retrying.py", "Retrier.to_the_end", "step.wait", "0")),
    mutant("P8", "a robots.txt in an outage is asked for without a break",
           (LOOKUP, "Lookup.run", "health.doubled(gap, self._retry)", "0.01")),
    mutant("P8", "a failed robots.txt is forgotten at once",
           ("_fetch/robots.py", "RobotsCache._keep", "LIFETIME_OF_A_FAILURE", "1")),
]
# fmt: on
