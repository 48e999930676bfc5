"""The third step: check a candidate against its dataset's contract and alert rules, and profile it."""

from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.profiles import Profile
from northstar_pipeline.model.rules import row_rules
from northstar_pipeline.profiling.alert_rules import check_rules, holds_after
from northstar_pipeline.profiling.following import follow_profile
from northstar_pipeline.profiling.profile import profile
from northstar_pipeline.profiling.scans import Scan
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.contracts import check_contract
from northstar_pipeline.refresh.job import Candidate, Delta, Job


def audit(job: Job, candidate: Candidate) -> Candidate:
    """Check and profile a candidate. A failed check is only reported: `publish` refuses it, and a plan shows it."""
    connection, columns = candidate.connection, candidate.columns
    if contract := job.dataset.declared.contract:
        candidate = candidate.assessed(check_contract(contract, columns, connection.dialect))
    if job.dataset.rules:
        candidate = candidate.assessed(*_check_rules(job, candidate))
    if candidate.staged is None or candidate.failed_checks or not kinds.of(job.dataset).is_profiled:
        return candidate
    try:
        return candidate.assessed(profile=_profile(job, candidate))
    except SqlError as error:
        # Findings are advice, so good data is published without them.
        return candidate.assessed(CheckResult("profile", False, "It could not be profiled.", (str(error),), False))


def _check_rules(job: Job, candidate: Candidate) -> list[CheckResult]:
    """A rule that the head met is tried on the changed rows first."""
    rules, columns, known = row_rules(job.dataset.rules), candidate.columns, {}
    if candidate.delta:
        table, _, added = _scans(candidate, candidate.delta)
        met = {check.check for check in job.workspace.catalog.reports.report(job.dataset).checks if check.passed}
        held = (rule for rule in rules if rule.label in met and holds_after(table, added, columns, rule))
        known = {rule: CheckResult(rule.label, passed=True, blocking=rule.blocking) for rule in held}
    rest = [rule for rule in rules if rule not in known]
    known |= zip(rest, check_rules(candidate.connection, candidate.relation, columns, rest), strict=True)
    return [known[rule] for rule in rules]


def _profile(job: Job, candidate: Candidate) -> Profile:
    followed = None
    if candidate.delta and (earlier := job.workspace.catalog.reports.profile(job.dataset)):
        table, removed, added = _scans(candidate, candidate.delta)
        followed = None if table.is_small else follow_profile(earlier, candidate.columns, table, removed, added)
    return followed or profile(candidate.connection, candidate.relation, candidate.columns, candidate.rows or 0)


def _scans(candidate: Candidate, delta: Delta) -> list[Scan]:
    sides = (candidate, delta.removed, delta.added)
    return [Scan(candidate.connection, side.relation, side.rows or 0) for side in sides]
