"""Faults in what is tried again, how often and when."""

from .planting import ATTEMPT, mutant

# fmt: off
MUTANTS = [
    mutant("P8", "one retry too many",
           (ATTEMPT, "next_step", "attempt.retries < retry.retries", "attempt.retries <= retry.retries")),
    mutant("P8", "404 retried",
           (ATTEMPT, "_is_retryable", "retry.statuses", "{404, *retry.statuses}")),
    mutant("P8", "backoff does not grow",
           (ATTEMPT, "backoff", "2.0 ** min(number - 1, 200)", "1")),
]
# fmt: on
