"""CREATE, ALTER and DROP."""

from collections.abc import Iterable
from functools import cache, partial
from typing import Any

from project_tools.local.warehouse import combining, layout
from project_tools.local.warehouse.api import Outcome
from project_tools.local.warehouse.errors import AlreadyExists, NotFound, Rejected, Unsupported
from project_tools.local.warehouse.queries import Request
from project_tools.local.warehouse.syntax import Node
from project_tools.local.warehouse.tables import PARTITIONINGS, Rows, Table, TableId, new_resource, quoted, scratch_id

_COPIED = ("schema", "clustering", "description", "labels", "requirePartitionFilter", *PARTITIONINGS)


def save(request: Request, id: TableId, resource: dict[str, Any], parts: Iterable[Rows] | None) -> Table:
    """Write a table, or with no parts only what is said of it."""
    layout.check_fields(resource["schema"]["fields"])
    now = str(int(request.now.timestamp() * 1000))
    facts = {
        key: value
        for key, value in {"creationTime": now, **resource, "lastModifiedTime": now}.items()
        if value is not None
    }
    if "partitionExpirationDays" in resource and "timePartitioning" in facts:
        days = facts.pop("partitionExpirationDays", None)
        facts["timePartitioning"] = facts["timePartitioning"] | {
            "expirationMs": days and str(int(float(days) * 86_400_000))
        }
    tables = request.emulator.tables
    return tables.describe(id, facts) if parts is None else tables.write(id, facts, parts)


def create_dataset(request: Request, statement: Node) -> Outcome:
    id = request.table_id((*statement.name.parts, "any"))
    if id.dataset in request.emulator.datasets(id.project) and not statement.is_if_not_exists:
        raise AlreadyExists(f"Already Exists: Dataset {id.project}:{id.dataset}")
    request.emulator.create_dataset(id.project, id.dataset)
    return Outcome("CREATE_SCHEMA")


def create(request: Request, statement: Node) -> Outcome:
    if statement.collate or statement.column_with_options_list:
        raise Unsupported("a default collation" if statement.collate else "a view with a list of column names")
    if statement.scope != "DEFAULT_SCOPE":
        *place, name = ".".join(statement.name.parts).lower().split(".")
        if place not in ([], ["_session"]) or "View" in statement.kind or statement.scope != "TEMPORARY":
            raise Rejected("Only a table can be temporary, and its name cannot have a dataset.")
        request.script.tables[name] = scratch_id(name)
    if "View" in statement.kind:
        request = request.outside_script()
    is_view, id = "View" in statement.kind, request.target(statement.name.parts)
    request.require_dataset(*id[:2])
    if set(id.table) & set("*$()"):
        raise Rejected(f'Invalid table ID "{id.table}"')
    source = statement.clone_data_source or statement.copy_data_source
    model = source.path_expr if source else statement.like_table_name
    if source and (source.for_system_time or source.where_clause):
        raise Unsupported("FOR SYSTEM_TIME AS OF")
    elements = statement.table_element_list
    referenced = [key.table_name.parts for key in elements.find("ForeignKeyReference")] if elements else []
    check = cache(partial(request.check, statement, *referenced, *([model.parts] if model else [])))
    if is_view or elements or not statement.query:
        check()

    kind = "CREATE_TABLE"
    if statement.query:
        kind = "CREATE_VIEW" if is_view else "CREATE_TABLE_AS_SELECT"
    if (old := request.emulator.tables.get(id)) and statement.is_if_not_exists:
        return Outcome(kind, id)
    if old and not statement.is_or_replace:
        raise AlreadyExists(f"Already Exists: Table {id}")
    if old and old.is_view != is_view:
        raise Rejected(f"{id} is not allowed for this operation because it is currently a {old.resource['type']}.")

    # Other requests run while the options are worked out. If the original were read first, one could replace it.
    options = layout.options(request, statement.options_list)
    resource, parts = new_resource({}), list[Rows]()
    if model:
        original = request.table(model.parts)
        if original.is_view and source:
            raise Rejected(f"{original.id} is a view, which cannot be cloned or copied.")
        resource = _like(original)
        if source:
            parts = [original.rows]
    if statement.query:
        sql = request.whole_sql(str(statement.query))
        if is_view:
            columns = check() or request.rows(f"select * from (\n{sql}\n) limit 0").columns
            resource |= new_resource(columns) | {"type": "VIEW", "view": {"query": sql}}
        else:
            parts = [request.rows(statement.query, check, is_written=True)]
            resource |= new_resource(parts[0].columns)
    if elements:
        defined = [layout.column_field(request, item) for item in elements.elements if item.kind == "ColumnDefinition"]
        resource["schema"] = {"fields": defined}
    resource |= layout.partitioning(statement, resource["schema"]["fields"]) | options
    if old and old.partitioning != Table(id, resource).partitioning:
        raise Rejected(
            "Cannot replace a table with a different partitioning spec. Instead, DROP the table, and then recreate it."
        )
    save(request, id, resource, parts)
    return Outcome(kind, id)


def copy(request: Request, sources: list[TableId], destination: TableId, disposition: str) -> None:
    """A copy job. Each name may end in $PARTITION."""
    name, _, partition = destination.table.partition("$")
    id = request.target(destination._replace(table=name))
    request.require_dataset(*id[:2])
    given = [(request.table((*s[:2], s.table.partition("$")[0])), s.table.partition("$")[2]) for s in sources]
    if any(source_partition != partition for _, source_partition in given):
        raise Unsupported("a copy from one partition to another")
    old, is_replaced = request.emulator.tables.get(id), disposition == "WRITE_TRUNCATE"
    if old and disposition == "WRITE_EMPTY":
        raise AlreadyExists(f"Already Exists: Table {id}")
    target = old if old and (partition or old.is_view or not is_replaced) else Table(id, _like(given[0][0]))
    parts = [combining.copied(source, partition, target) for source, _ in given]
    if target is old:
        replaced = combining.is_in(target, partition) if is_replaced else "false"
        parts.insert(0, Rows({}, f"{target.rows.select} where ({replaced}) is not true"))
    save(request, id, target.resource, parts)


def alter(request: Request, statement: Node) -> Outcome:
    if not request.emulator.tables.get(request.target(statement.path.parts)) and statement.is_if_exists:
        return Outcome("ALTER_TABLE")
    table = request.table(statement.path.parts)
    request.check(statement, statement.path.parts)
    resource, fields = dict(table.resource), {field["name"]: field for field in table.fields}
    for action in statement.action_list.actions:
        name = (
            action.column_definition.name if action.column_definition else action.column_name or action
        ).id_string or ""
        stored = next((key for key, field in fields.items() if field["name"].lower() == name.lower()), None)
        if action.kind == "SetOptionsAction":
            resource |= layout.options(request, action.options_list)
        elif action.kind == "AddColumnAction":
            if not (stored and action.is_if_not_exists):
                fields[f" {len(fields)} {name}"] = layout.column_field(request, action.column_definition)
        elif action.kind not in ("AlterColumnOptionsAction", "DropColumnAction", "RenameColumnAction"):
            raise Unsupported(f"ALTER TABLE {action}")
        elif not stored:
            if not action.is_if_exists:
                raise Rejected(f"Column not found: {name}")
        elif action.kind == "AlterColumnOptionsAction":
            fields[stored] = fields[stored] | layout.options(request, action.options_list)
        elif stored in [table.partitioning.get("field"), *resource.get("clustering", {}).get("fields", [])]:
            raise Rejected(f"The column {name} partitions or clusters the table, so it cannot be dropped or renamed.")
        elif action.kind == "DropColumnAction":
            del fields[stored]
        else:
            fields[stored] = fields[stored] | {"name": action.new_column_name.id_string}
    change_schema(request, table, resource, fields)
    return Outcome("ALTER_TABLE")


def change_schema(request: Request, table: Table, resource: dict[str, Any], fields: dict[str, dict[str, Any]]) -> Table:
    """Each field is listed under the name of the column that fills it. Under any other name, it is new."""
    old, resource = table.columns, resource | {"schema": {"fields": list(fields.values())}}
    if not fields:
        raise Rejected(f"{table.id} must keep at least one column.")
    if any(field.get("mode") == "REQUIRED" for name, field in fields.items() if name not in old):
        raise Rejected("Cannot add required fields to an existing schema.")
    is_same = list(Table(table.id, resource).columns.items()) == list(old.items())
    values = ", ".join(quoted(name) if name in old else "null" for name in [*fields, *table.pseudo_columns])
    return save(
        request, table.id, resource, None if is_same else [Rows({}, f"select {values} from {quoted(*table.id)}")]
    )


def drop(request: Request, statement: Node) -> Outcome:
    kind = "View" if statement.kind == "DropMaterializedViewStatement" else statement.schema_object_kind[1:]
    if kind == "Schema":
        return _drop_dataset(request, statement)
    if kind not in ("Table", "View"):
        raise Unsupported(f"DROP {kind.upper()}")
    if table := request.emulator.tables.get(id := request.target(statement.name.parts)):
        if table.is_view != (kind == "View"):
            raise Rejected(f"{id} is a {table.resource['type']}. Use DROP {table.resource['type']}.")
        request.emulator.tables.drop(id)
    elif not statement.is_if_exists:
        raise NotFound(f"Not found: Table {id}")
    return Outcome(f"DROP_{kind.upper()}")


def _drop_dataset(request: Request, statement: Node) -> Outcome:
    project, dataset, _ = request.table_id((*statement.name.parts, "any"))
    if dataset in request.emulator.datasets(project):
        if statement.drop_mode != "CASCADE" and request.emulator.tables.has_any(project, dataset):
            raise Rejected(f"Dataset {project}:{dataset} is still in use")
        request.emulator.drop_dataset(project, dataset)
    elif not statement.is_if_exists:
        raise NotFound(f"Not found: Dataset {project}:{dataset}")
    return Outcome("DROP_SCHEMA")


def _like(table: Table) -> dict[str, Any]:
    return {"type": "TABLE"} | {key: value for key, value in table.resource.items() if key in _COPIED}
