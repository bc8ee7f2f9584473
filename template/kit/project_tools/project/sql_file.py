"""Reads a file of SQL and Jinja: its dbt_audit calls, its CTEs, and what it means apart from comments and layout."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from jinja2 import nodes

from project_tools.dbt_jinja import called, parse
from project_tools.errors import FileError

AUDIT_ARGUMENTS = ("cte_ref", "created_by", "updated_by", "created_date", "updated_date")

WRAPPER_CTE = "model_rows"
# These give a snapshot's columns, dbt_updated_at among them. dbt_audit adds a column of that name too.
SNAPSHOT_LIKE_MACROS = {"snapshot_dimension", "versions_from_log"}
_HISTORY_MACROS = {"snapshot_history", "snapshot_latest", *SNAPSHOT_LIKE_MACROS}

_PLACEHOLDER = re.compile(
    r"\W*(|todo|tbd|fixme|x{3,}|n/?a|none|null|unknown|author|someone|placeholder|change.?me"
    r"|(your|my)?.?(user.?)?name(.?here)?|未定|不明|名前|氏名|作成者|更新者)\W*|<[^<>@]*>",
    re.IGNORECASE,
)
_BODIES = ("body", "elif_", "else_")
_DEFINE_NO_CTE = ("config", "from_local_datetime", "log", "print", "ref", "source", "this", "to_local_datetime")
# In the flattened SQL, \0 starts the number of a {{ value }} and \1 that of a {% statement %}. \2 ends it.
_MARK = re.compile("[\0\1]([0-9]+)\2")
_COMMENT = r"--[^\n]*|#[^\n]*|/\*.*?\*/"
_STRING = "|".join([r"'''.*?'''", r'""".*?"""', r"'(?:\\.|[^'\\\n])*'", r'"(?:\\.|[^"\\\n])*"'])
_NOT_CODE = re.compile(rf"(`[^`\n]*`)|{_COMMENT}|{_STRING}", re.DOTALL)
_TOKEN = re.compile(rf"{_COMMENT}|({_STRING}|`[^`\n]*`)|({_MARK.pattern}|\w+|\S)", re.DOTALL)
_STRUCTURE = re.compile(r"(?<![\w`])(`[^`]+`|\w+)\s+as\s*(?=\()|\x00(\d+)|[()]", re.IGNORECASE)


def audit_arguments(call: nodes.Call) -> dict[str, nodes.Expr]:
    return dict(zip(AUDIT_ARGUMENTS, call.args, strict=False)) | {word.key: word.value for word in call.kwargs}


def literal(value: nodes.Node | None) -> str | None:
    return value.value if isinstance(value, nodes.Const) and isinstance(value.value, str) else None


def is_author(text: str | None) -> bool:
    return text is not None and not _PLACEHOLDER.fullmatch(text.strip())


class SqlFile:
    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self._marked: list[nodes.Node] = []
        self._tree = parse(path, re.sub("[\0\1]", " ", text))
        self._sql = "".join(self._flatten(self._tree.body))

    @cached_property
    def audit_calls(self) -> list[nodes.Call]:
        """The calls that reach the SQL, and so none in a comment, a string or a `do`."""
        live = (self._marked[int(number)] for number in _MARK.findall(self._code))
        return [call for node in live if not isinstance(node, nodes.ExprStmt) for call in _audit_calls_in(node)]

    @cached_property
    def is_history(self) -> bool:
        """Whether a macro that shows history is all of its SQL. Such rows have their own dates, and take no audit."""
        values = {_name_of(self._marked[int(number)]) for number in re.findall("\0([0-9]+)\2", self._code)}
        macros = values - {"config"}
        return bool(macros) and macros <= _HISTORY_MACROS and not _MARK.sub("", self._code).strip()

    @cached_property
    def cte_names(self) -> set[str] | None:
        """The CTEs that dbt_audit can select from, or None if Jinja may define more."""
        # The names in each parenthesis that is open. A macro's output stands there as None.
        scopes: list[set[str | None]] = [set()]
        visible: set[str | None] = {None}
        for found in _STRUCTURE.finditer(re.sub("\1[0-9]+\2", " ", self._code)):
            if found[0] == "(":
                scopes.append(set())
            elif found[0] == ")":
                scopes.pop()
                if not scopes:
                    return None
            elif found[1]:
                scopes[-1].add(found[1].strip("`").lower())
            elif any(_audit_calls_in(value := self._marked[int(found[2])])):
                visible = set().union(*scopes)
            elif _name_of(value) not in _DEFINE_NO_CTE:
                scopes[-1].add(None)
        return None if None in visible else set(filter(None, visible))

    @cached_property
    def meaning(self) -> str:
        """Equal for two files that differ only in comments, layout, the case of bare words, and stamps."""
        tokens = (quoted or bare.lower() for quoted, bare, _ in _TOKEN.findall(self._sql) if quoted or bare)
        return _MARK.sub(lambda mark: _described(self._marked[int(mark[1])]), " ".join(tokens))

    @cached_property
    def meaning_before_audit(self) -> str:
        """The meaning without what `dbt-add audit` put around the model."""
        found = re.fullmatch(
            rf"(?s)(.*?)with {WRAPPER_CTE} as \( (.*?) \)(?: , {WRAPPER_CTE}_\w+ as \(.*\))? dbt_audit\(.*",
            self.meaning,
        )
        return found[1] + found[2] if found else self.meaning

    @cached_property
    def words(self) -> list[str]:
        """The tokens of every branch of its Jinja."""
        return sql_words(self._sql)

    @cached_property
    def called(self) -> set[str]:
        return called(self._tree)

    @cached_property
    def _code(self) -> str:
        return _NOT_CODE.sub(lambda found: found[1] or " ", self._sql)

    def _flatten(self, body: Sequence[nodes.Node]) -> Iterator[str]:
        """The SQL of every branch in turn, with a numbered mark for each piece of Jinja."""
        for node in body:
            if isinstance(node, nodes.Output):
                for part in node.nodes:
                    yield part.data if isinstance(part, nodes.TemplateData) else self._mark("\0", part)
                continue
            yield self._mark("\1", node)
            for name in _BODIES:
                if inner := getattr(node, name, None):
                    # Captured text is not in the model's own WITH clause.
                    is_captured = isinstance(node, nodes.AssignBlock | nodes.CallBlock | nodes.Macro)
                    yield from ("(", *self._flatten(inner), "\n)") if is_captured else self._flatten(inner)
                    yield self._mark("\1", nodes.Const(name))

    def _mark(self, kind: str, node: nodes.Node) -> str:
        self._marked.append(node)
        return f"{kind}{len(self._marked) - 1}\2"


def sql_words(sql: str) -> list[str]:
    """The tokens in lower case, without comments. A string keeps its quotes, and so is never a keyword."""
    return [(quoted or bare).lower() for quoted, bare, mark in _TOKEN.findall(sql) if (quoted or bare) and not mark]


def read_or_none(path: Path, content: bytes | None) -> SqlFile | None:
    """None for a version in git that has no meaning to compare. Today's file is reported where it is checked."""
    try:
        return None if content is None else SqlFile(path, content.decode("utf-8"))
    except (FileError, UnicodeDecodeError):
        return None


def _name_of(node: nodes.Node) -> str | None:
    named = node.node if isinstance(node, nodes.Call) else node
    return getattr(named, "attr", None) or getattr(named, "name", None)


def _audit_calls_in(node: nodes.Node) -> Iterator[nodes.Call]:
    if isinstance(node, nodes.Call) and _name_of(node) == "dbt_audit":
        yield node
    else:
        for child in node.iter_child_nodes(exclude=_BODIES):
            yield from _audit_calls_in(child)


def _described(node: object) -> str:
    if isinstance(node, list):
        return f"[{','.join(map(_described, node))}]"
    if not isinstance(node, nodes.Node):
        return repr(node)
    if isinstance(node, nodes.Call) and _name_of(node) == "dbt_audit":
        return f"dbt_audit({_described(audit_arguments(node).get('cte_ref'))})"
    return type(node).__name__ + _described([value for _, value in node.iter_fields(exclude=_BODIES)])
