"""Running the unit tests on the queries as they stand in sql/, applied or not. No table's rows are read."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from northstar_pipeline.access.visibility import require_editor
from northstar_pipeline.catalog.graph import input_name
from northstar_pipeline.model.datasets import Dataset, Kind, Published, Stamp
from northstar_pipeline.model.errors import DependencyError, NotFoundError, SqlError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.names import SHARED, DatasetName, Layer, Ref
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.queries.guard import analyse
from northstar_pipeline.queries.macros import expand
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.changes.checkouts import files_of_checkout, macros_of_checkout
from northstar_pipeline.service.changes.edited_files import edited_files
from northstar_pipeline.service.changes.unit_tests import UnitTestResult, run_tests, without_rows
from northstar_pipeline.workspace import sql_files, unit_test_files

_NOT_LOADED = "Run " + Remedy.RUN() + " once, or test this checkout from the workspace that has the data, with --from."


def run_unit_tests(caller: Caller, names: Sequence[str] = (), checkout: Path | None = None) -> list[UnitTestResult]:
    """The tests of these datasets, or of all that the user sees. With `checkout`, its files are the ones tested."""
    require_editor(caller.user)
    queries, results = _Queries(caller, checkout), []
    tested = unit_test_files.paths_by_dataset(queries.root, caller.project)
    chosen = [str(DatasetName.parse(name, caller.project)) for name in names]
    if untested := [name for name in chosen if name not in tested]:
        folder = unit_test_files.folder_of(caller.project)
        raise NotFoundError(f"{untested[0]} has no tests. Write them in {folder}/{untested[0]}.toml.")
    for text in chosen or tested:
        try:
            results += queries.test(DatasetName.parse(text, caller.project))
        except (DependencyError, NotFoundError, SqlError) as error:
            if caller.user.is_admin or chosen:
                why = str(error) if caller.user.is_admin else "It does not run on the datasets that you can see."
                results.append(UnitTestResult(text, tested[text][0].name, error=why))
    return results


class _Queries:
    """Works out the columns of an input from its file, where that is new or edited."""

    def __init__(self, caller: Caller, checkout: Path | None) -> None:
        self.root = checkout or caller.workspace.root
        self._workspace = caller.workspace
        self._view = caller.visibility()
        self._macros = macros_of_checkout(caller, checkout) if checkout else caller.workspace.macros()
        edited = (
            files_of_checkout(caller, self._view, checkout, self._macros)
            if checkout
            else edited_files(caller, self._view)
        )
        self._edited = {file.path for file in edited}
        self._described: dict[DatasetName, Dataset | None] = {}

    def test(self, name: DatasetName) -> list[UnitTestResult]:
        dataset = self._find(name)
        sql, inputs = self._query(dataset)
        return run_tests(self.root, self._workspace.warehouse(name.warehouse), dataset, sql, inputs)

    def _find(self, name: DatasetName) -> Dataset:
        if dataset := self._view.lookup(name):
            return dataset
        if name in self._view.graph.by_name or sql_files.locate(self.root, name) not in self._edited:
            is_raw = name.layer is Layer.RAW
            raise NotFoundError(f"{name} is not loaded. " + _NOT_LOADED if is_raw else self._view.missing(str(name)))
        return Dataset(0, name, Kind.QUERY)

    def _query(self, dataset: Dataset) -> tuple[str, list[Input]]:
        path, dialect = (
            sql_files.locate(self.root, dataset.name),
            self._workspace.warehouse(dataset.name.warehouse).dialect,
        )
        if not (self.root / path).is_file():
            raise NotFoundError(f"{dataset.name} has no query in {path}. Restore the file, or remove its tests.")
        query = analyse(expand(sql_files.read(self.root, path).sql, dialect, self._macros), dialect)
        return query.text, [without_rows(Input(ref, self._input(dataset, ref)), dialect) for ref in query.refs]

    def _input(self, reader: Dataset, ref: Ref) -> Dataset:
        if ref.schema == SHARED:
            shared = self._view.graph.resolve(reader, ref)
            if shared is None or not self._view.sees(shared):
                raise NotFoundError(f"Nothing is shared with this project as {ref}.")
            return shared
        dataset = self._find(input_name(reader, ref))
        if dataset.published and sql_files.locate(self.root, dataset.name) not in self._edited:
            return dataset
        if dataset.name not in self._described:
            self._described[dataset.name] = None
            sql, inputs = self._query(dataset)
            warehouse = self._workspace.warehouse(dataset.name.warehouse)
            with warehouse.connect(inputs) as connection:
                columns = warehouse.stored_columns(connection.describe(sql))
            self._described[dataset.name] = replace(dataset, published=Published(Stamp(""), columns, None))
        if described := self._described[dataset.name]:
            return described
        raise DependencyError(f"Its input {ref} cannot be built. " + Remedy.PLAN() + " says why.")
