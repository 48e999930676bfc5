"""Loading a table from a set of files. Where it can, a load reads only the files that are new or changed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from northstar_pipeline.loads.conform import as_columns
from northstar_pipeline.loads.exclusions import excluded_columns
from northstar_pipeline.loads.file_loads import check_last_lines
from northstar_pipeline.loads.files.combine import combine, names_by_file
from northstar_pipeline.loads.files.regular import accounts_for
from northstar_pipeline.loads.files.table import FileTable, is_plain
from northstar_pipeline.loads.keys import KEY_QUESTION, WHOLE_ROW, check_key
from northstar_pipeline.loads.merge import count, listed, matching, stored
from northstar_pipeline.loads.missing_rows import Coverage
from northstar_pipeline.loads.named_table import NamedTable
from northstar_pipeline.loads.protections import check_shrinkage
from northstar_pipeline.loads.reading import Reading, blamed_on
from northstar_pipeline.loads.series import oldest_first
from northstar_pipeline.loads.set_checks import check_overlap, check_renames, with_answered_names
from northstar_pipeline.loads.set_members import Members, with_findings, with_header_remarks, with_remarks
from northstar_pipeline.loads.target import Loaded, LoadTarget, StagedReplacement
from northstar_pipeline.loads.writing import stage_rows
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.loads import DECIMAL_COMMA_COLUMN, FILE_COLUMN, FilePart, LoadState
from northstar_pipeline.model.sqltext import quote_name, quote_text
from northstar_pipeline.model.tables import Column


class _IrregularError(Exception):
    """A file that was read in place needs the careful reader."""


@dataclass(frozen=True)
class _Files:
    """Some of the set's files, read as one table. Of those in `grown`, only the added lines were read."""

    reading: Reading
    parts: dict[str, FilePart]
    # The raw names of each file's columns.
    names: dict[str, list[str]]
    in_place: bool
    grown: frozenset[str]


def load_set(target: LoadTarget, files: FileTable) -> Loaded:
    check_last_lines(target, files)
    load = _SetLoad(target, files, Members.of(files, target.rejected, starts_over=target.starts_over))
    try:
        return load.stage(in_place=target.reads_in_place)
    except _IrregularError:
        return load.stage(in_place=False)


@dataclass(frozen=True)
class _SetLoad:
    target: LoadTarget
    files: FileTable
    members: Members

    def stage(self, *, in_place: bool) -> Loaded:
        loaded = self._changed_files(in_place) or self._all_files(in_place)
        state = replace(loaded.state, replaces_rows=loaded.state.replaces_rows or bool(self.members.withdrawn))
        return replace(loaded, state=with_remarks(state, self.files, self.members))

    def _all_files(self, in_place: bool) -> Loaded:
        target, connection = self.target, self.target.connection
        read = self._read(list(self.members.present), in_place=in_place)
        parts = {**self.members.left, **read.parts}
        table, names, kept = target.named(self.files.title, read.reading), read.names, 0
        if self.members.left and not target.cursor:
            table, left_names, kept = self._with_left_rows(table)
            names = dict.fromkeys(self.members.left, left_names) | names
        order = [part.path for part in oldest_first(parts.values())]
        held_first = sorted(order, key=lambda path: path not in self.files.held)
        check_renames(
            table.title, {path: names[path] for path in held_first if names.get(path)}, target.settings.answers
        )
        table = self._with_decimal_marks(table, parts.values())
        state = LoadState(self.files.digest, files=self.files.marks, parts=tuple(parts[path] for path in order))
        coverage = Coverage(is_set=True, withdrawn=self.members.withdrawn)
        if not table.columns:
            return stage_rows(target, table, state, coverage)
        staged = self._staged(read, table, kept)
        table = replace(table, sql=staged.rows)
        whole: StagedReplacement | None = staged
        if key := self._identity(table):
            if table.primary_key and not target.settings.cursor:
                check_key(table.title, table.sql, key, connection, within=[FILE_COLUMN])
            if len(order) > 1:
                table, whole = replace(table, sql=stored(_from_last_file(table.sql, key, order), connection)), None
        elif len(order) > 1 and self._asks_for_key:
            largest = _is_from([max(parts.values(), key=lambda part: part.size).path])
            rest, new = f"{table.sql} WHERE {largest}", f"{table.sql} WHERE NOT {largest}"
            check_overlap(table.title, new, rest, table.columns, connection)
        return stage_rows(target, table, state, coverage, whole, self._dropped_rows())

    def _changed_files(self, in_place: bool) -> Loaded | None:
        """Replaces the rows of the files that changed. None if the others have to be read too."""
        target, held, connection = self.target, self.files.held, self.target.connection
        base, present = target.base, self.members.present
        if base is None or not held or base.cursor or target.settings.answers.get(KEY_QUESTION) == WHOLE_ROW:
            return None
        changed = [path for path, digest in present.items() if path not in held or held[path].digest != digest]
        anew = [path for path in changed if not (in_place and self.files.has_grown(path) and held[path].is_regular)]
        sizes = {mark.path: mark.size for mark in self.files.marks}
        if any(path in held for path in anew) and 2 * sum(sizes[path] for path in anew) > sum(sizes.values()):
            return None
        read = self._read(changed, in_place=in_place, base=base)
        parts = {path: part for path, part in held.items() if path in present or path in self.members.left} | read.parts
        outgoing = [path for path in held if path not in parts or (path in read.parts and path not in read.grown)]
        order = [part.path for part in oldest_first(parts.values())]
        key = base.primary_key
        # With a key, only a file that comes last is sure to win, and one that goes may uncover older rows.
        if key and (outgoing or set(order[len(order) - len(changed) :]) != set(changed)):
            return None
        if not all(set(key) <= set(names) for names in read.names.values()):
            return None
        table = self._with_decimal_marks(target.named(self.files.title, read.reading), parts.values())
        if not self._fits(table, base, read, parts.values(), is_complete=bool(outgoing)):
            return None
        new = f"{target.head} WHERE false"
        if table.columns:
            staged = self._staged(read, table, 0, plain=True)
            new = as_columns(staged.rows, staged.staged.columns, target.dataset.columns)
        removed, by = f"SELECT {FILE_COLUMN} FROM ({target.head}) WHERE {_is_from(outgoing)} GROUP BY 1", [FILE_COLUMN]
        if key:
            grown = matching(f"{target.head} WHERE {_is_from(read.grown)}", new, key)
            check_key(table.title, f"{new} UNION ALL {grown}", key, connection, within=[FILE_COLUMN])
            new = _from_last_file(new, key, order)
            removed, by = f"SELECT {listed(key)} FROM ({new})", list(key)
        elif len(order) > 1 and self._asks_for_key:
            check_overlap(table.title, new, f"{target.head} WHERE NOT {_is_from(outgoing)}", base.columns, connection)
        merged = connection.merge(new, removed if key or outgoing else None, by, target.partition_by)
        if not target.accept:
            rows = merged.rows and merged.rows + self._dropped_rows()
            check_shrinkage(table.title, target.dataset, rows, target.settings.max_drop)
        state = replace(
            base, digest=self.files.digest, files=self.files.marks, parts=tuple(map(parts.__getitem__, order))
        )
        state = replace(state, notes=(), warnings=(), questions=(), replaces_rows=False)
        return Loaded(merged, state, has_new_rows=bool(table.reading.rows or outgoing))

    def _fits(
        self, table: NamedTable, base: LoadState, read: _Files, parts: Collection[FilePart], *, is_complete: bool
    ) -> bool:
        """Whether reading all files would give the same columns. With `is_complete`, each of these needs them all."""
        columns, known = self.target.dataset.columns, {column.name: column for column in base.columns}
        if any(column.name == DECIMAL_COMMA_COLUMN for column in columns) != self._is_mixed(parts):
            return False
        if base.hints_decimal_comma != self._hints_decimal_comma(parts):
            return False
        if not table.columns:
            return not is_complete
        if table.reading.nesting != base.nesting:
            return False
        if not set(self.target.connection.describe(table.sql)) <= set(columns):
            return False
        if is_complete and any(len(names) < len(known) for names in read.names.values()):
            return False
        return all(_kinds(c.declared_type) <= _kinds(known[c.name].declared_type) for c in table.columns)

    def _read(self, paths: Sequence[str], *, in_place: bool, base: LoadState | None = None) -> _Files:
        """Read these files. With `base`, the state of rows that stay, a file that grew gives only its new lines."""
        files, connection = self.files, self.target.connection
        readings: dict[str, Reading] = {}
        parts, grown, unproven = {}, set(), False
        for path in paths:
            reading = files.read_added(path, connection) if in_place and base else None
            if reading:
                grown.add(path)
            reading = reading or (files.read_in_place(path) if in_place else None)
            unproven = unproven or reading is not None
            part = files.part(path, is_regular=reading is not None and is_plain(reading))
            # A file that was only touched keeps its place among the others.
            if (held := files.held.get(path)) and held.digest == part.digest:
                part = replace(part, modified_ns=held.modified_ns)
            readings[path] = with_answered_names(reading or files.read(path, connection), files.settings.answers)
            parts[path] = with_findings(part, readings[path])
        with blamed_on(files.title):
            combined = combine(readings, connection)
        names = {path: found for path, found in names_by_file(readings).items() if readings[path].rows}
        headers = {column.name: column.source_name for column in base.columns} if base else {}
        for path, found in names.items():
            headers = dict(zip(found, readings[path].headers, strict=True)) | headers
        parts |= {path: with_header_remarks(parts[path], readings[path], names[path], headers) for path in names}
        return _Files(combined, parts, names, unproven, frozenset(grown))

    def _staged(self, read: _Files, table: NamedTable, kept: int, *, plain: bool = False) -> StagedReplacement:
        """Stages the rows, and proves that the files that were read in place lost no line."""
        try:
            whole = self.target.stage_whole(table, partitioned=not plain)
        except SqlError:
            if read.in_place:
                raise _IrregularError from None
            raise
        rows = read.reading.rows + kept
        if read.in_place and not (
            whole.staged.rows == rows and accounts_for(rows, whole.staged, self.target.connection)
        ):
            raise _IrregularError
        return whole

    def _with_left_rows(self, table: NamedTable) -> tuple[NamedTable, list[str], int]:
        """The table with the rows of the files that left, the columns that those fill, and their number."""
        target, connection = self.target, self.target.connection
        known = target.earlier.columns if target.earlier else ()
        excluded = excluded_columns(known, target.settings)
        known = tuple(column for column in known if column.name not in excluded)
        left = f"{target.head} WHERE {_is_from(self.members.left)}"
        counts = ", ".join(["count(*)", *(f"count({quote_name(column.name)})" for column in known)])
        [(rows, *filled)] = connection.fetch(f"SELECT {counts} FROM ({left})").rows
        used = [column for column, values in zip(known, filled, strict=True) if values]
        given = {column.name: column for column in connection.describe(table.sql)} if table.columns else {}
        own = {c.name: c for c in target.dataset.columns if c.name in {FILE_COLUMN, *(u.name for u in used)}}
        columns = (*table.columns, *(column for column in used if column.name not in given))
        wanted = [
            Column(name, "VARCHAR")
            if len({side[name] for side in (given, own) if name in side}) > 1
            else (own | given)[name]
            for name in [*(column.name for column in columns), FILE_COLUMN]
        ]
        sides = (as_columns(left, list(own.values()), wanted), as_columns(table.sql, list(given.values()), wanted))
        reading = replace(table.reading, rows=table.reading.rows + rows, bookkeeping=(FILE_COLUMN,))
        if not table.reading.rows and target.earlier:
            reading = replace(
                reading, primary_key=tuple(c.source_name for c in columns if c.name in target.earlier.primary_key)
            )
        return (
            NamedTable(table.title, reading, columns, " UNION ALL ".join(sides)),
            [column.name for column in used],
            rows,
        )

    def _with_decimal_marks(self, table: NamedTable, parts: Collection[FilePart]) -> NamedTable:
        """Where only some files hint at decimal commas, each row says whether its file does."""
        reading = replace(table.reading, hints_decimal_comma=self._hints_decimal_comma(parts))
        was_mixed = self.target.cursor and any(c.name == DECIMAL_COMMA_COLUMN for c in self.target.dataset.columns)
        if not (table.columns and (was_mixed or self._is_mixed(parts))):
            return replace(table, reading=reading)
        hinting = _is_from([part.path for part in parts if part.hints_decimal_comma])
        reading = replace(reading, bookkeeping=(*reading.bookkeeping, DECIMAL_COMMA_COLUMN))
        return replace(table, reading=reading, sql=f"SELECT *, {hinting} AS {DECIMAL_COMMA_COLUMN} FROM ({table.sql})")

    def _is_mixed(self, parts: Collection[FilePart]) -> bool:
        hints = {part.hints_decimal_comma for part in parts if part.has_rows}
        return len(hints) > 1 and self.target.settings.decimal_comma is None

    def _hints_decimal_comma(self, parts: Collection[FilePart]) -> bool:
        chosen = self.target.settings.decimal_comma
        return {part.hints_decimal_comma for part in parts if part.has_rows} == {True} if chosen is None else chosen

    def _identity(self, table: NamedTable) -> list[str]:
        """The columns in which a row of a later file must agree with one of an earlier file to replace it."""
        target = self.target
        if not table.primary_key:
            is_whole_row = target.settings.answers.get(KEY_QUESTION) == WHOLE_ROW
            return [column.name for column in table.columns] if is_whole_row else []
        cursor = target.settings.cursor
        return [
            *table.primary_key,
            *([table.column("cursor", cursor).name] if cursor and target.keeps_versions else []),
        ]

    @property
    def _asks_for_key(self) -> bool:
        return KEY_QUESTION not in self.target.settings.answers and not self.target.keeps_versions

    def _dropped_rows(self) -> int:
        if not (self.members.dropped and self.target.dataset.rows):
            return 0
        return count(f"{self.target.head} WHERE {_is_from(self.members.dropped)}", self.target.connection)


def _is_from(paths: Collection[str]) -> str:
    return f"({FILE_COLUMN} IN ({', '.join(map(quote_text, paths))}))" if paths else "false"


def _from_last_file(rows: str, key: Sequence[str], order: Sequence[str]) -> str:
    """For each key, the rows of the last file that has it."""
    ranks = ", ".join(f"({quote_text(path)}, {rank})" for rank, path in enumerate(order))
    return (
        f"SELECT own.* FROM ({rows}) AS own JOIN (VALUES {ranks}) AS ranks({FILE_COLUMN}, _ns_rank) "
        f"USING ({FILE_COLUMN}) QUALIFY _ns_rank = max(_ns_rank) OVER (PARTITION BY {listed(key)})"
    )


def _kinds(declared: str | None) -> set[str]:
    return set((declared or "text").split(" or ")) - {"null"}
