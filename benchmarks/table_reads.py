"""Which columns and partitions a statement reads, from the tree that Google's analyzer gives."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from project_tools.local.warehouse.syntax import Node

_RESULT = 0
_MIRRORED = {
    "$equal": "$equal",
    "$less": "$greater",
    "$less_or_equal": "$greater_or_equal",
    "$greater": "$less",
    "$greater_or_equal": "$less_or_equal",
}


@dataclass(frozen=True)
class Read:
    """One scan of a table. `conditions` stand directly on it, and `column_ids` says what its columns are there."""

    table: str
    columns: set[str]
    conditions: list[Node]
    column_ids: dict[str, int]

    def scans(self, column: str, is_null: bool, compares: Callable[[str, Node], bool]) -> bool:
        """Whether a partition is scanned. `compares` tells whether its values can meet a comparison."""

        def is_bare(node: Node) -> bool:
            return _kind(node) == "ColumnRef" and node.column.column_id == self.column_ids.get(column)

        def may_hold(condition: Node) -> bool:
            operator, arguments = _operator(condition), condition.argument_list
            if operator == "$and":
                return all(map(may_hold, arguments))
            if operator == "$or":
                return any(map(may_hold, arguments))
            if operator == "$is_null" and is_bare(arguments[0]):
                return is_null
            if operator == "$not" and _operator(arguments[0]) == "$is_null" and is_bare(arguments[0].argument_list[0]):
                return not is_null
            if operator in _MIRRORED:
                left, right = arguments
                if is_bare(left) and _is_constant(right):
                    return not is_null and compares(operator, right)
                if is_bare(right) and _is_constant(left):
                    return not is_null and compares(_MIRRORED[operator], left)
            return True

        return all(map(may_hold, self.conditions))


def reads(statement: Node) -> list[Read]:
    """A column counts if the outcome depends on it. One that only passes through a CTE's `select *` does not."""
    nodes = list(_inside(statement))
    needed = _needed_columns(statement, nodes)
    conditions = {_identity(scan): condition for node in nodes for scan, condition in _filtered_scans(node)}
    found = []
    for scan in (node for node in nodes if _kind(node) == "TableScan"):
        ids = {column.name: column.column_id for column in scan.column_list}
        condition = conditions.get(_identity(scan))
        columns = {name for name, id in ids.items() if id in needed}
        found.append(Read(scan.table.name, columns, [condition] if condition else [], ids))
    return found


def _filtered_scans(node: Node) -> Iterator[tuple[Node, Node]]:
    if _kind(node) == "FilterScan" and _kind(node.input_scan) == "TableScan":
        yield node.input_scan, node.filter_expr
    elif _kind(node) in ("UpdateStmt", "DeleteStmt"):
        yield node.table_scan, node.where_expr
    elif _kind(node) == "MergeStmt" and all(w.match_type != "NOT_MATCHED_BY_SOURCE" for w in node.when_clause_list):
        yield node.table_scan, node.merge_expr


def _needed_columns(statement: Node, nodes: list[Node]) -> set[int]:
    ctes = {node.with_query_name: node.with_subquery for node in nodes if _kind(node) == "WithEntry"}
    inputs = defaultdict[int, set[int]](set)

    def pair(outputs: list[Node], given: list[Node]) -> None:
        for output, column in zip(outputs, given, strict=True):
            inputs[output.column_id].add(column.column_id)

    def visit(node: Node, reader: int) -> None:
        kind = _kind(node)
        if kind == "ComputedColumn":
            reader = node.column.column_id
        elif kind in ("ColumnRef", "OutputColumn"):
            inputs[reader].add(node.column.column_id)
        elif kind == "SubqueryExpr" and node.subquery_type != "EXISTS":
            inputs[reader] |= _ids(node.subquery.column_list)
        elif kind == "InsertStmt":
            inputs[reader] |= _ids(node.query_output_column_list)
        elif kind == "AggregateScan":
            inputs[reader] |= _ids([group.column for group in node.group_by_list])
        elif kind == "WithRefScan":
            pair(node.column_list, ctes[node.with_query_name].column_list)
        elif kind == "SetOperationScan":
            for item in node.input_item_list:
                pair(node.column_list, item.output_column_list)
            if node.op_type != "UNION_ALL":
                inputs[reader] |= _ids(node.column_list)
        for child in _children(node):
            visit(child, reader)

    visit(statement, _RESULT)
    needed, pending = set[int](), [_RESULT]
    while pending:
        new = inputs[pending.pop()] - needed
        needed |= new
        pending += new
    return needed


def _children(node: Node) -> Iterator[Node]:
    """A query with `limit 0` reads nothing, so it has none."""
    if _kind(node) == "LimitOffsetScan" and _kind(node.limit) == "Literal" and not node.limit.value.value.int64_value:
        return
    message = node.message
    while message is not None:
        for field, value in message.ListFields():
            if field.name != "parent" and field.message_type and "Resolved" in field.message_type.name:
                yield from (Node(item, b"") for item in (value if field.is_repeated else [value]))
        message = getattr(message, "parent", None)


def _inside(node: Node) -> Iterator[Node]:
    yield node
    for child in _children(node):
        yield from _inside(child)


def _is_constant(expression: Node) -> bool:
    return all(_kind(node) not in ("ColumnRef", "SubqueryExpr") for node in _inside(expression))


def _operator(expression: Node) -> str:
    return str(expression.function.name).rpartition(":")[2] if _kind(expression) == "FunctionCall" else ""


def _identity(scan: Node) -> frozenset[int]:
    return frozenset(_ids(scan.column_list))


def _ids(columns: list[Node]) -> set[int]:
    return {column.column_id for column in columns}


def _kind(node: Node) -> str:
    return node.kind.removeprefix("Resolved")
