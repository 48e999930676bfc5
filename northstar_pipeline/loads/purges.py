"""Tells a purge from deletes by the pattern of all the missing rows, where each row's age alone would mislead."""

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.loads.merge import stored
from northstar_pipeline.loads.missing_rows import REASON, MissingReason, MissingRows

_LEAST_PURGED = 10
_LEAST_SHARE = 0.25
# A purge ends where fewer than one row in this many is gone.
_SPARSE = 10
# So many of the later rows would be gone too, if the missing rows had been picked at any age.
_TELLING_ROWS = 7
_SEVERAL_DELETES = 3


def reconsidered(missing: MissingRows, judged: str, connection: LakeConnection) -> str:
    """Judge the missing rows again, together. `judged` selects them with a reason each, and so does the result."""
    counts = dict(connection.fetch(f"SELECT {REASON}, count(*) FROM ({judged}) GROUP BY 1").rows)
    deleted, by_key = counts.get(MissingReason.DELETED, 0), counts.get(MissingReason.OLD_KEY, 0)
    last = missing.last
    is_first = last.purged_value is None and last.purged_key is None
    if is_first and deleted >= _SEVERAL_DELETES and by_key + counts.get(MissingReason.OLD_VALUE, 0) == 1:
        is_oldest = f"{REASON} IN ('{MissingReason.OLD_VALUE}', '{MissingReason.OLD_KEY}')"
        alone = _with_reason(judged, is_oldest, MissingReason.DELETED)
    elif by_key and last.purged_key is None and len(missing.key) > 1 and not _key_tells_age(missing, connection):
        alone = _with_reason(judged, f"{REASON} = '{MissingReason.OLD_KEY}'", MissingReason.DELETED)
    else:
        alone = judged
    ages = {MissingReason.OLD_VALUE: missing.order.sql}
    if len(missing.key) == 1:
        ages[MissingReason.OLD_KEY] = missing.key_number
    for reason, age in ages.items() if deleted else ():
        if sum(counts.values()) >= _LEAST_PURGED and (end := _end_of_purge(missing, judged, age, connection)):
            return _with_reason(judged, f"{REASON} = '{MissingReason.DELETED}' AND {age} <= {end}", reason)
    return alone


def _with_reason(judged: str, condition: str, reason: MissingReason) -> str:
    return f"SELECT * REPLACE (CASE WHEN {condition} THEN '{reason}' ELSE {REASON} END AS {REASON}) FROM ({judged})"


def _key_tells_age(missing: MissingRows, connection: LakeConnection) -> bool:
    """Whether the key's first part grows with the cursor, as an order's number does and a shop's does not."""
    ages = f"SELECT {missing.key_number} AS key, rank() OVER (ORDER BY {missing.order.sql}) AS age"
    rows = f"{missing.compared} UNION ALL {missing.others}"
    return not connection.fetch(f"SELECT corr(key, age) < 0.5 FROM ({ages} FROM ({rows}))").rows[0][0]


def _end_of_purge(missing: MissingRows, judged: str, age: str, connection: LakeConnection) -> str | None:
    """SQL for the last age of a purge that spared some rows: from the old end on many are gone, and then hardly any."""
    last = missing.last
    earlier = [f"{missing.order.sql} <= {missing.order.of(last.purged_value)}"]
    earlier += [] if last.purged_key is None else [f"{missing.key_number} <= {last.purged_key}"]
    is_new = f"({' OR '.join(earlier)}) IS NOT TRUE AND {age} IS NOT NULL"
    end = stored(
        f"""
        WITH ages AS (
            SELECT {age} AS age, 1 AS is_gone FROM ({judged}) WHERE {is_new} AND {REASON} <> '{MissingReason.REPLACED}'
            UNION ALL SELECT {age}, 0 FROM ({missing.survivors}) WHERE {is_new}
        ),
        running AS (
            SELECT age, sum(sum(is_gone)) OVER (ORDER BY age)::BIGINT AS gone,
                sum(count(*)) OVER (ORDER BY age)::BIGINT AS older
            FROM ages GROUP BY age
        )
        SELECT age, gone, older, max(gone) OVER () - gone AS gone_later, max(older) OVER () - older AS later,
            coalesce(max(older) FILTER (gone = 0) OVER (), 0) AS untouched
        FROM running ORDER BY {_SPARSE} * gone - older DESC, age LIMIT 1""",
        connection,
    )
    is_purge = connection.fetch(
        f"SELECT 1 FROM ({end}) WHERE gone >= greatest({_LEAST_PURGED}, {_LEAST_SHARE} * older) "
        f"AND untouched <= {_LEAST_SHARE} * gone AND later * gone / older >= {_TELLING_ROWS} * (1 + gone_later)"
    ).rows
    return f"(SELECT age FROM ({end}))" if is_purge else None
