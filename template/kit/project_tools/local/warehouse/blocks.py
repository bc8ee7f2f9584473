"""Runs a script's statements in order, through its BEGIN blocks, IFs and exception handlers."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from project_tools.local.warehouse import scripts, transactions
from project_tools.local.warehouse.api import Outcome
from project_tools.local.warehouse.errors import BadRows, Rejected, Unsupported
from project_tools.local.warehouse.queries import Request
from project_tools.local.warehouse.syntax import Node

Runners = Mapping[str, Callable[[Request, Node], Outcome]]


class Flow:
    """`runners` are for the statements that give an outcome, by their kind."""

    def __init__(self, request: Request, runners: Runners) -> None:
        self._request, self._runners = request, runners
        self._outcomes: list[Outcome] = []
        self._handled: list[Rejected] = []
        self._controls: dict[str, Callable[[Node], None]] = {
            "BeginEndBlock": self._block,
            "IfStatement": self._branch,
            "AssertStatement": self._assert,
            "RaiseStatement": self._raise,
            "BeginStatement": partial(transactions.begin, request),
            "CommitStatement": partial(transactions.commit, request),
            "RollbackStatement": partial(transactions.end, request),
        }

    def run(self, statements: Sequence[Node]) -> list[Outcome]:
        # All statements are checked before the first runs, so that a script is not left half done.
        self._check(statements, set(), may_declare=True)
        scripts.check_temporary(statements)
        self._run(statements)
        if any(statement.kind in self._controls for statement in statements):
            return [Outcome("SCRIPT"), *self._outcomes]
        return self._outcomes

    def _check(self, statements: Sequence[Node], outer_variables: set[str], *, may_declare: bool) -> None:
        declared = set(outer_variables)
        for statement in statements:
            if statement.kind not in self._runners and statement.kind not in self._controls:
                raise Unsupported(f"the statement {statement.first_words()}")
            if statement.kind != "VariableDeclaration":
                may_declare = False
            elif not may_declare:
                raise Rejected("Variable declarations are allowed only at the start of a block or script")
            scripts.check_statement(statement, declared)
            if statement.kind == "BeginEndBlock":
                self._check(statement.statement_list_node.statement_list, declared, may_declare=True)
                if handler := _handler(statement):
                    self._check(handler.statement_list, declared, may_declare=False)
            elif statement.kind == "IfStatement":
                for _, body in _branches(statement):
                    self._check(body.statement_list, declared, may_declare=False)

    def _run(self, statements: Sequence[Node]) -> None:
        for statement in statements:
            self._request.next_statement()
            if statement.kind in self._controls:
                self._controls[statement.kind](statement)
                continue
            transactions.check_allowed(self._request, statement)
            if self._handled:
                [statement] = self._request.google_sql.parse(self._sql(statement))
            self._outcomes.append(self._runners[statement.kind](self._request, statement))

    def _block(self, block: Node) -> None:
        try:
            self._run_with_own_variables(block.statement_list_node.statement_list)
        except Rejected as error:
            if not (handler := _handler(block)):
                raise
            self._handled.append(error)
            try:
                self._run(handler.statement_list)
            finally:
                self._handled.pop()

    def _run_with_own_variables(self, statements: Sequence[Node]) -> None:
        variables = self._request.script.variables
        outer = set(variables)
        try:
            self._run(statements)
        finally:
            for name in set(variables) - outer:
                del variables[name]

    def _branch(self, statement: Node) -> None:
        for condition, body in _branches(statement):
            if not condition or self._is_true(condition):
                self._run(body.statement_list)
                return

    def _assert(self, statement: Node) -> None:
        if not self._is_true(statement.expr):
            raise BadRows(statement.description.string_value if statement.description else "Assertion failed")

    def _raise(self, statement: Node) -> None:
        if message := statement.field("message"):
            raise BadRows(scripts.value_of(self._request, f"concat({self._sql(message)}, '')"))
        if self._handled:
            raise self._handled[-1]
        raise Rejected("RAISE needs USING MESSAGE, except in an exception handler.")

    def _is_true(self, condition: Node) -> bool:
        return bool(scripts.value_of(self._request, f"if({self._sql(condition)}, true, false)"))

    def _sql(self, node: Node) -> str:
        """The node's text. In an exception handler, the error's message stands in place of @@error.message."""
        if not self._handled:
            return node.in_place()
        message = json.dumps(str(self._handled[-1]), ensure_ascii=False)
        variables = node.find("SystemVariableExpr")
        return node.replaced({found.span: message for found in variables if str(found).lower() == "@@error.message"})


def _handler(block: Node) -> Node | None:
    return block.handler_list.exception_handler_list[0].statement_list if block.handler_list else None


def _branches(statement: Node) -> list[tuple[Node | None, Node]]:
    """The condition and the statements of each part of an IF. Its ELSE has no condition."""
    branches = [(statement.condition, statement.then_list)]
    if statement.elseif_clauses:
        branches += [(clause.condition, clause.body) for clause in statement.elseif_clauses.elseif_clauses]
    if statement.else_list:
        branches.append((None, statement.else_list))
    return branches
