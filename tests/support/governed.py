"""Makes the local warehouse demand the permissions that Google's documentation lists for each statement and call.

Google's parser says what a statement is. Every table that is cloned is taken to have row access policies.
"""

import re
from contextlib import contextmanager
from functools import partial
from unittest import mock

from project_tools.data_types import DataType
from project_tools.local.warehouse import backend, information_schema
from project_tools.local.warehouse.errors import Rejected
from project_tools.local.warehouse.scope import Scope
from project_tools.local.warehouse.tables import from_cells

# What each kind of statement needs on the table that it changes, and the field that names that table.
_CHANGES = {
    "InsertStatement": ("target_path", "tables.updateData"),
    "UpdateStatement": ("target_path", "tables.updateData"),
    "DeleteStatement": ("target_path", "tables.updateData"),
    "MergeStatement": ("target_path", "tables.updateData"),
    "TruncateStatement": ("target_path", "tables.updateData"),
    "AlterTableStatement": ("path", "tables.get tables.update"),
    "CreateTableStatement": ("name", "tables.create tables.updateData"),
    "CreateViewStatement": ("name", "tables.create"),
    "DropStatement": ("name", "tables.get tables.delete"),
}
_ONLY_READS = ("QueryStatement", "VariableDeclaration", "SingleAssignment", "AssignmentFromStruct")
_CALLS = {
    ("GET", "dataset"): "datasets.get",
    ("DELETE", "dataset"): "datasets.delete tables.delete",
    ("GET", "tables"): "tables.list",
    ("GET", "routines"): "routines.list",
    ("GET", "table"): "tables.get",
    ("PATCH", "table"): "tables.update",
    ("DELETE", "table"): "tables.delete",
}
_PATH = re.compile(r".*/projects/([^/]+)/(\w+)(?:/([^/]+)(?:/(\w+)(/[^/]+)?)?)?(/data)?")
_PRIVILEGES = dict.fromkeys(["object_name", "privilege_type", "grantee"], DataType("string"))


class Governed:
    """`needed` and `denied` hold (account, permission, resource). `readers` holds, for each dataset, everyone who could
    read it at a moment when a table was written there."""

    def __init__(self, project, cloud):
        self.project, self.cloud, self.account = project, cloud, None
        self.needed, self.denied, self.readers = set(), [], {}
        self.ignores_revoke = False

    @contextmanager
    def signed_in(self, account):
        self.account = account
        runners = {kind: partial(self._run, runner) for kind, runner in backend._RUNNERS.items()}
        table, view = Scope.table, information_schema.view
        with (
            self.project.relay(self._on_call),
            mock.patch.dict(backend._RUNNERS, runners),
            mock.patch.object(Scope, "table", lambda scope, path: self._read(table, scope, path)),
            mock.patch.object(information_schema, "view", partial(self._view, view)),
        ):
            yield

    def _demand(self, permissions, resource):
        for name in permissions.split():
            permission = name if name.startswith("datacatalog.") else f"bigquery.{name}"
            self.needed.add((self.account, permission, resource))
            if not self.cloud.allows(self.account, permission, resource):
                self.denied.append((self.account, permission, resource))
                raise Rejected(f"Access Denied: Permission {permission} denied on {resource}")

    def _on_call(self, request):
        project, collection, name, inner, table, _ = _PATH.fullmatch(request.path).groups()
        dataset = f"{project}:{name}"
        try:
            if collection in ("jobs", "queries"):
                self._demand("jobs.create", project)
                if copy := request.body.get("configuration", {}).get("copy"):
                    self._demand_copy(copy)
            elif collection == "datasets" and name and not name.startswith("_"):
                self._demand(_CALLS[request.method, "table" if table else inner or "dataset"], dataset)
            for tag in _policy_tags(request.body.get("schema", {}).get("fields", [])):
                self._demand("tables.setCategory", dataset)
                self._demand("datacatalog.taxonomies.get", tag)
        except Rejected:
            return 403
        if request.method == "DELETE" and not inner:
            self.cloud.drop_dataset(dataset)
        return None

    def _demand_copy(self, copy):
        place = "{projectId}:{datasetId}".format_map
        for source in copy["sourceTables"]:
            self._demand("tables.export tables.get tables.getData", place(source))
        self._demand("tables.create tables.update", place(copy["destinationTable"]))

    def _read(self, find, scope, path):
        """The warehouse looks up each table that a statement reads, even through a view."""
        table = find(scope, path)
        if (dataset := _dataset_of(table.id)) in self.cloud.datasets:
            self._demand("tables.getData", dataset)
            for tag in _policy_tags(table.fields):
                self._demand("datacatalog.categories.fineGrainedGet", tag)
        return table

    def _view(self, view, emulator, project, name):
        if not name.upper().endswith(".INFORMATION_SCHEMA.OBJECT_PRIVILEGES"):
            return view(emulator, project, name)
        datasets = self.cloud.datasets_where(self.account, "datasets.get")
        rows = [
            [dataset.split(":")[1], role, member]
            for dataset in datasets
            if dataset.split(":")[0] == name.split(".")[0]
            for role, member in self.cloud.policies[dataset]
        ]
        return from_cells(_PRIVILEGES, rows)

    def _run(self, runner, request, statement):
        if statement.kind in ("CreateSchemaStatement", "RevokeStatement") or statement.schema_object_kind == "kSchema":
            return self._run_on_dataset(runner, request, statement)
        if statement.kind not in _ONLY_READS and statement.scope != "TEMPORARY":
            field, permissions = _CHANGES[statement.kind]
            dataset = _dataset_of(request.table_id(getattr(statement, field).parts))
            if dataset in self.cloud.datasets:
                self._demand_change(request, statement, permissions, dataset)
        return runner(request, statement)

    def _demand_change(self, request, statement, permissions, dataset):
        self._demand(permissions, dataset)
        if statement.is_or_replace:
            self._demand("tables.update tables.updateData", dataset)
        if any("expiration" in option.name.id_string for option in statement.find("OptionsEntry")):
            self._demand("tables.delete", dataset)
        if statement.clone_data_source:
            original = _dataset_of(request.table_id(statement.clone_data_source.path_expr.parts))
            self._demand("tables.get tables.getData rowAccessPolicies.list rowAccessPolicies.getIamPolicy", original)
            self._demand("rowAccessPolicies.create rowAccessPolicies.setIamPolicy", dataset)
        self.readers.setdefault(dataset, set()).update(member for _, member in self.cloud.policies[dataset])

    def _run_on_dataset(self, runner, request, statement):
        dataset = _dataset_of(request.table_id((*(statement.name or statement.target_path).parts, "any")))
        if statement.kind == "CreateSchemaStatement":
            self._demand("datasets.create", dataset.split(":")[0])
            outcome = runner(request, statement)
            self.cloud.create_dataset(dataset, self.account)
        elif statement.kind == "RevokeStatement":
            self._demand("datasets.update", dataset)
            outcome = runner(request, statement)
            roles = [privilege.privilege_action.id_string for privilege in statement.privileges.privileges]
            members = [grantee.string_value for grantee in statement.grantee_list.grantee_list]
            if not self.ignores_revoke:
                self.cloud.policies[dataset] -= {(role, member) for role in roles for member in members}
        else:
            self._demand("datasets.delete", dataset)
            outcome = runner(request, statement)
            self.cloud.drop_dataset(dataset)
        return outcome


def _dataset_of(table):
    return f"{table.project}:{table.dataset}"


def _policy_tags(fields):
    for field in fields:
        yield from (field.get("policyTags") or {}).get("names") or []
        yield from _policy_tags(field.get("fields") or [])
