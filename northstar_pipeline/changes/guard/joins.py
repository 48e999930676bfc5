"""Judging a query's joins by what they did at its last publication."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from northstar_pipeline.changes.guard.history import History
from northstar_pipeline.changes.guard.wording import percent
from northstar_pipeline.model.changes import JoinCount, Verdict
from northstar_pipeline.model.publications import Publication
from northstar_pipeline.model.wording import counted

REPEATING_JOIN = "repeating_join"
UNMATCHED_JOIN = "unmatched_join"

_LEAST_UNMATCHED = 5
_LEAST_JUMP = 0.05


def last_counts(publications: Sequence[Publication]) -> Sequence[JoinCount]:
    return next((p.change.joins for p in reversed(publications) if p.change and p.change.joins), ())


def judge_joins(
    joins: Sequence[JoinCount],
    earlier: Sequence[JoinCount],
    publications: Sequence[Publication],
    warned: Collection[str] = (),
) -> list[Verdict]:
    """Hold a join that matched one row and now matches several. Warn when many more rows find no match.

    A join that was `warned` of, by its verdict's `column`, is warned of until most of those rows match again.
    """
    history, unpaired, verdicts = History(publications), list(earlier), list[Verdict]()
    for now in joins:
        alike = [was for was in unpaired if (was.table, was.other) == (now.table, now.other)]
        # An edit may have spelled the condition in another way.
        if alike:
            was = next((was for was in alike if was.on == now.on), alike[0])
            unpaired.remove(was)
            verdicts += _judge(was, now, warned)
    return [verdict for verdict in dict.fromkeys(verdicts) if not history.has_accepted(verdict)]


def would_be_held(join: JoinCount, publications: Sequence[Publication]) -> bool:
    """Return whether the join is held if it begins to repeat rows."""
    repeating = replace(join, other_repeated=1) if join.repeated else replace(join, repeated=1)
    return any(verdict.holds for verdict in judge_joins([repeating], [join], publications))


def subject_of(join: JoinCount) -> str:
    return f"{join.other} on {join.on}"


def _judge(was: JoinCount, now: JoinCount, warned: Collection[str]) -> Iterator[Verdict]:
    if not (was.rows and now.rows):
        return
    subject = subject_of(now)
    if now.repeated and not was.repeated and was.rows > was.unmatched:
        yield _repeats(subject, now.repeated, now.table, now.other, now)
    elif now.other_repeated and not was.other_repeated and was.repeated:
        # Where the first table is the one with a row for each key, it is the second's rows that must count once.
        yield _repeats(subject, now.other_repeated, now.other, now.table, now)
    old, new = was.unmatched / was.rows, now.unmatched / now.rows
    is_jump = now.unmatched >= min(_LEAST_UNMATCHED, now.rows / 2) and new >= old + max(_LEAST_JUMP, min(old, 0.25))
    if is_jump or (subject in warned and 2 * now.unmatched > was.unmatched):
        ending = f"; before, {percent(old) if old else 'none'} did." if is_jump else "."
        fate = "are left out" if now.drops else "get NULLs"
        sentence = (
            f"{now.unmatched:,} of {now.rows:,} rows of {now.table} ({percent(new)}) find no match in {subject}, "
            f"and {fate}{ending}"
        )
        yield Verdict(UNMATCHED_JOIN, sentence, holds=False, column=subject)


def _repeats(subject: str, rows: int, table: str, other: str, join: JoinCount) -> Verdict:
    verb = "matches" if rows == 1 else "match"
    sentence = (
        f"{counted(rows, 'row')} of {table} now {verb} several rows of {other} on {join.on}, "
        "and would count more than once."
    )
    return Verdict(REPEATING_JOIN, sentence, holds=True, column=subject, size=1.0)
