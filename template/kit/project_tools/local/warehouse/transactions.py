"""BEGIN TRANSACTION, COMMIT and ROLLBACK. Until the commit, `Scope.target` sends each change to a draft."""

from project_tools.local.warehouse.errors import Rejected
from project_tools.local.warehouse.queries import Request
from project_tools.local.warehouse.syntax import Node
from project_tools.local.warehouse.tables import SCRATCH, TableId

# A transaction keeps all its claims until it ends. Two at once could wait for each other, so each claims this first.
_ONE_AT_A_TIME = TableId(*SCRATCH, "transaction")
_ON_ROWS = ("Query", "Insert", "Update", "Delete", "Merge", "Truncate")
_ON_VARIABLES = ("VariableDeclaration", "SingleAssignment", "AssignmentFromStruct")


def begin(request: Request, _: Node) -> None:
    if request.transaction.is_open:
        raise Rejected("A transaction is already open. Transactions cannot be nested.")
    request.turns.claim(_ONE_AT_A_TIME)
    request.transaction.is_open = True


def commit(request: Request, statement: Node) -> None:
    tables = request.emulator.tables
    for id, draft_id in request.transaction.drafts.items():
        if draft := tables.get(draft_id):
            tables.write(id, draft.resource, [draft.rows])
        elif tables.get(id):
            tables.drop(id)
    end(request, statement)


def end(request: Request, statement: Node) -> None:
    """Forget the drafts. They are scratch tables, which go when the request ends."""
    if not request.transaction.is_open:
        raise Rejected(f"{statement} needs an open transaction. Start one with BEGIN TRANSACTION.")
    request.transaction.is_open = False
    request.transaction.drafts.clear()


def check_allowed(request: Request, statement: Node) -> None:
    if not request.transaction.is_open:
        return
    if statement.kind.removesuffix("Statement") in (*_ON_ROWS, *_ON_VARIABLES) or statement.scope == "TEMPORARY":
        return
    if statement.kind in ("DropStatement", "DropFunctionStatement"):
        name = ".".join(statement.name.parts).lower().removeprefix("_session.")
        if name in request.script.tables or name in request.script.functions:
            return
    raise Rejected(f"A transaction cannot create, alter or drop what is permanent: {statement.first_words()}")
