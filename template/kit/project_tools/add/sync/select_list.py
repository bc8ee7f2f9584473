"""Edits the list of columns in a staging model. The rest of its text stays as it is."""

import re
from collections.abc import Iterator

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from project_tools.add.staging import sql_name
from project_tools.dbt_jinja import tokens

_SOURCE = "_src_"


class SelectList:
    """`selects` lead from the source, through any `select *`, to the one that names the columns.

    There are none if the model is more than that: if it has a join, a union or a Jinja statement on the way.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._read()

    @property
    def is_understood(self) -> bool:
        return bool(self._selects)

    def rename(self, old: str, new: str) -> None:
        for start, end in sorted(map(_span, self._uses(old)), reverse=True):
            self.text = self.text[:start] + sql_name(new) + self.text[end:]
        self._read()

    def add(self, name: str) -> bool:
        """Whether the model has the column now."""
        last = self._selects[-1]
        if last.is_star or name.lower() in (column.lower() for column in last.named_selects):
            return True
        if last.args.get("group") or last.args.get("distinct") or any(c.find(exp.AggFunc) for c in last.selects):
            return False
        table_start = _span(last.args["from_"].this.parts[0])[0]
        at = max(i for i, t in enumerate(self._tokens) if t.token_type == TokenType.FROM and t.start < table_start)
        before, keyword = self._tokens[at - 1], self._tokens[at]
        end, comma = before.end + 1, "" if before.token_type == TokenType.COMMA else ","
        line_start = self.text.rfind("\n", 0, keyword.start) + 1
        if line_start <= end or self.text[line_start : keyword.start].strip():
            self.text = f"{self.text[:end]}{comma} {sql_name(name)}{self.text[end:]}"
        else:
            # Below any comment beside the last column, and above any blank line.
            at = len(self.text[:line_start].rstrip())
            line = ("\r\n" if "\r\n" in self.text else "\n") + self.text[line_start : keyword.start] + "    "
            self.text = self.text[:end] + comma + self.text[end:at] + line + sql_name(name) + self.text[at:]
        self._read()
        return True

    def drop(self, name: str) -> None:
        """Only a bare name in the list goes. An expression is the team's."""
        listed = self._selects[-1].selects
        bare = [c for c in listed if isinstance(c, exp.Column) and any(c.this is use for use in self._uses(name))]
        if not bare or len(listed) == 1:
            return
        start, end = _span(bare[0].parts[0])[0], _span(bare[0].this)[1]
        after = next(token for token in self._tokens if token.start >= end)
        comma = after if after.token_type == TokenType.COMMA else [t for t in self._tokens if t.start < start][-1]
        for first, last in sorted([(start, end), (comma.start, comma.end + 1)], reverse=True):
            head, tail = self.text[:first], self.text[last:]
            if re.search(r"\n[ \t]*\Z", head) and (rest := re.match(r"[ \t]*\r?\n", tail)):
                head, tail = head.rstrip(" \t"), tail[rest.end() :]
            elif head.endswith((" ", "\t")):
                tail = tail.lstrip(" ")
            self.text = head + tail
        self._read()

    def _uses(self, name: str) -> Iterator[exp.Expr]:
        for select in self._selects:
            alias = select.args["from_"].this.alias_or_name.lower()
            for column in (column for column in select.find_all(exp.Column) if column.parent_select is select):
                parts = column.parts
                part = parts[1] if len(parts) > 1 and parts[0].name.lower() == alias else parts[0]
                if part.name.lower() == name.lower():
                    yield part

    def _read(self) -> None:
        self._selects: list[exp.Select] = []
        if (sql := _without_jinja(self.text)) is None:
            return
        try:
            self._tokens, tree = sqlglot.tokenize(sql, "bigquery"), sqlglot.parse_one(sql, "bigquery")
        except sqlglot.errors.SqlglotError:
            return
        selects, name = [], _SOURCE
        while name:
            tables = [table for table in tree.find_all(exp.Table) if table.name.lower() == name.lower()]
            select = tables[0].parent_select if len(tables) == 1 else None
            if (
                not select
                or select in selects
                or select.args.get("joins")
                or isinstance(select.parent, exp.SetOperation)
            ):
                return
            selects.append(select)
            passes_all = select.is_star and len(select.selects) == 1 and isinstance(select.parent, exp.CTE)
            name = select.parent.alias if passes_all and select.parent else ""
        self._selects = selects


def _span(identifier: exp.Expr) -> tuple[int, int]:
    return identifier.meta["start"], identifier.meta["end"] + 1


def _without_jinja(text: str) -> str | None:
    """SQL in which every other character keeps its place. None if the text has a Jinja statement."""
    sql, words = list(text.replace("\ufeff", " ")), list(tokens(text))
    start, filler = 0, ""
    for word, following in zip(words, [*words[1:], words[0]], strict=True):
        if word.kind in ("block_begin", "raw_begin"):
            return None
        if word.kind == "comment_begin":
            start, filler = word.start, ""
        elif word.kind == "variable_begin":
            start, filler = word.start, {"source": _SOURCE, "config": ""}.get(following.text, "null")
        elif word.kind in ("comment_end", "variable_end"):
            end = word.start + len(word.text.rstrip())
            sql[start:end] = filler.ljust(end - start)
    return "".join(sql)
