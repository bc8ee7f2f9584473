"""A script's variables, and SQL functions. Google's code checks them, and works out their values."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from project_tools.data_types import DataType, parse_type
from project_tools.local.warehouse.api import Outcome
from project_tools.local.warehouse.definitions import save
from project_tools.local.warehouse.errors import AlreadyExists, Invalid, NotFound, Rejected, Unsupported
from project_tools.local.warehouse.queries import Request
from project_tools.local.warehouse.syntax import Node
from project_tools.local.warehouse.tables import Rows, Table, cast, function_id, new_resource, quoted, spelt


def check_statement(statement: Node, declared: set[str]) -> None:
    """What BigQuery rejects before it runs a script's first statement. A declaration is added to `declared`."""
    is_declaration = statement.kind == "VariableDeclaration"
    for name in _variables(statement):
        if is_declaration == (name in declared):
            raise Rejected(f"Variable '{name}' redeclaration" if is_declaration else f"Undeclared variable: {name}")
        declared.add(name)
    if statement.kind == "CreateFunctionStatement" and not statement.sql_function_body:
        language = str(statement.language).lower().replace("js", "JavaScript")
        raise Unsupported(f"a function in {language}" if statement.language else "a remote function")


def check_temporary(statements: Sequence[Node]) -> None:
    others = [s for s in statements if (s.kind, s.scope) != ("CreateFunctionStatement", "TEMPORARY")]
    if not others:
        raise Rejected("CREATE TEMPORARY FUNCTION statements must be followed by an actual query.")
    if len(others) == 1 and others[0].scope == "TEMPORARY":
        raise Rejected("Use of CREATE TEMPORARY TABLE requires a script or session")


def declare(request: Request, statement: Node) -> Outcome:
    if statement.type:
        if statement.type.find("TypeParameterList"):
            raise Unsupported(f"a variable with a length or a precision: {statement.type}")
        _check_fits(request, str(statement.type), statement.default_value)
    kind = parse_type(str(statement.type)) if statement.type else None
    value = _value(request, statement.default_value, kind)
    request.script.variables.update(dict.fromkeys(_variables(statement), value))
    return Outcome("SCRIPT")


def assign(request: Request, statement: Node) -> Outcome:
    variables, given = request.script.variables, statement.expression or statement.struct_expression
    parts = tuple((name, variables[name].columns["value"]) for name in _variables(statement))
    whole = parts[0][1] if statement.expression else DataType("struct", parts)
    _check_fits(request, spelt(whole), given)
    value = _value(request, given, whole)
    for name, kind in parts:
        part = f"select {quoted('value', name)} from {quoted(*value.id)}"
        variables[name] = (
            value if statement.expression else request.emulator.tables.scratch(Rows({"value": kind}, part))
        )
    return Outcome("SCRIPT")


def create_function(request: Request, statement: Node) -> Outcome:
    path, is_temporary = statement.function_declaration.name.parts, statement.scope == "TEMPORARY"
    if is_temporary and "." in ".".join(path):
        raise Rejected("The name of a temporary function cannot have a dataset")
    outside = request.outside_script()
    outside.script.functions = request.script.functions if is_temporary else {}
    outside.check(statement)
    id = None if is_temporary else function_id(request.target(path))
    if request.emulator.tables.get(id) if id else path[0].lower() in request.script.functions:
        if statement.is_if_not_exists:
            return Outcome("CREATE_FUNCTION")
        if not statement.is_or_replace:
            raise AlreadyExists(f"Already Exists: Function {'.'.join(path)}")
    if id:
        request.require_dataset(*id[:2])
        save(request, id, new_resource({"unused": DataType("bool")}) | {"function": str(statement)}, [])
    else:
        request.script.functions[path[0].lower()] = statement
    return Outcome("CREATE_FUNCTION")


def drop_function(request: Request, statement: Node) -> Outcome:
    path, tables = statement.name.parts, request.emulator.tables
    if not request.script.functions.pop(".".join(path).lower(), None):
        if tables.get(id := function_id(request.target(path))):
            tables.drop(id)
        elif not statement.is_if_exists:
            raise NotFound(f"Not found: Function {'.'.join(path)}")
    return Outcome("DROP_FUNCTION")


def value_of(request: Request, expression: str) -> Any:
    return request.emulator.tables.connection.execute(_selected(request, expression).select).fetchall()[0][0]


def _variables(statement: Node) -> list[str]:
    listed = statement.variable_list or statement.variables
    return [name.id_string.lower() for name in (listed.identifier_list if listed else [statement.variable]) if name]


def _value(request: Request, given: Node | None, kind: DataType | None) -> Table:
    sql = given.in_place() if given else "null"
    return request.emulator.tables.scratch(_selected(request, cast(sql, kind) if kind else sql))


def _selected(request: Request, expression: str) -> Rows:
    [query] = request.google_sql.parse(f"select {expression} as dbt_local_value")
    rows = request.rows(query, partial(request.check, query))
    return Rows({"value": rows.columns["dbt_local_value"]}, rows.select)


def _check_fits(request: Request, data_type: str, given: Node | None) -> None:
    """The analyzer reads no scripts. A variable takes the same values that a function of its type may return."""
    sql = f"create temp function f() returns {data_type} as ({given.in_place() if given else 'null'})"
    try:
        request.check(request.google_sql.parse(sql)[0])
    except Invalid as error:
        message = str(error).replace("Function declared to return", "The variable has type")
        raise Invalid(message.replace("the function body produces", "its value has the")) from error
