"""Faults that only a later round shows."""

from .planting import mutant

HANDLERS, ITEMS, REVISITS, ROUND, VISIT = (
    f"_engine/refresh/{name}.py" for name in ("handlers", "items", "revisits", "round", "visit")
)
ROUNDS, STANDING = "_frontier/rounds.py", "_frontier/standing.py"

# fmt: off
MUTANTS = [
    mutant("R1", "a page that fails is gone",
           (HANDLERS, "_fate", "status < 400", "status <= 500")),
    mutant("R1", "the links of a page that fails are dropped",
           (HANDLERS, "RoundParser.parse", "visit.kept", "visit.fate is Fate.UNCHANGED")),
    mutant("R1", "the items of an unchanged page are dropped",
           (ROUNDS, "RoundFrontier._remember", "memo.kept", "[]")),
    mutant("R1", "what is no longer reached stays",
           (ROUND, "Round.sweep", "self._committer.sweep()", "pass")),
    mutant("R1", "what a budget left unreached is gone",
           ("_engine/engine.py", "Engine._crawl_and_flush", "self._stop_reason() == 'finished'", "True")),
    mutant("R1", "a record is not compared by its text",
           (ITEMS, "Items.yielded", "_main_text(page)", "None")),
    mutant("R1", "a killed round is begun again",
           (ROUNDS, "_is_over", "FINISHED in marks", "True")),
    mutant("R1", "the changes of a round with no seed's answer are lost",
           (ROUND, "Round.close", "self._was_in_vain()", "False")),
    mutant("R1", "a quiet round leaves the last one's outputs",
           (ROUND, "Round.complete_outputs", "self._committer.totals().answers", "False")),
    mutant("R1", "a lastmod that is not yet past is trusted",
           (REVISITS, "Revisits._trusted", "until < now", "True")),
    mutant("R1", "an item that leaves a page is gone at once",
           (STANDING, "Standing.read", "query(orphan, (identity, page))", "self.remove(identity)")),
    mutant("R1", "two pages take an item from each other",
           (STANDING, "Standing._claim", "held.page != page", "False")),
    mutant("R2", "no ETag is sent",
           (VISIT, "Visit.conditional", "last.etag", "None")),
    mutant("R2", "no date is sent",
           (VISIT, "Visit.conditional", "last.modified", "None")),
    mutant("R2", "a lastmod spares no request",
           (REVISITS, "Revisits.handle", "visit.is_unmoved()", "False")),
    mutant("R2", "each round leaves a row behind",
           (ROUNDS, "RoundFrontier._begin", "query('DELETE FROM former_urls')", "query('INSERT INTO former_urls VALUES (?)', (str(now),))")),
    mutant("P12-rounds", "a new round forgets the hosts' pauses",
           ("_engine/assembly.py", "Assembly._build", "options.refresh and recovered.hosts", "False")),
]
# fmt: on
