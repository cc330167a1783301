"""Faults in saving files."""

from .planting import HOSTS, mutant

TRANSFER = "_engine/transfer.py"

# fmt: off
MUTANTS = [
    mutant("F1", "a cut file starts again",
           (TRANSFER, "Transfer.close", "self._is_worth_keeping or self._disk.failure is not None", "False")),
    mutant("F1", "a range of another version is added on",
           ("_engine/resuming.py", "Resuming.fitting_span", "ranges.is_same_version(headers, bookmark.version.validator)", "True")),
    mutant("F1", "a weak ETag is trusted",
           ("_web/ranges.py", "strong_validator", "_STRONG_ETAG.fullmatch(etag)", "True")),
    mutant("P12-files", "a range that adds one byte costs no retry",
           (TRANSFER, "Transfer._has_made_headway", "_HEADWAY", "1")),
    mutant("P12-files", "the rest of a file leaves no mark",
           (HOSTS, "Hosts.set_gap", "host.mark = now", "if exchange.status != 206: ...")),
]
# fmt: on
