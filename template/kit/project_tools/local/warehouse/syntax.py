"""A statement's parts, as Google's parser found them."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any

# Where a node starts and ends in the request, in bytes.
Span = tuple[int, int]


class Node:
    """A node of the syntax tree. Its fields are attributes, and one that is absent is None."""

    def __init__(self, message: Any, source: bytes) -> None:
        while message.DESCRIPTOR.name.startswith("Any"):
            message = getattr(message, message.WhichOneof("node"))
        self.message, self._source = message, source
        self._inside: dict[str, list[Any]] | None = None
        self.kind: str = message.DESCRIPTOR.name.removeprefix("AST").removesuffix("Proto")

    def __getattr__(self, name: str) -> Any:
        return self.field(name)

    def field(self, name: str) -> Any:
        message = self.message
        while name not in message.DESCRIPTOR.fields_by_name:
            if "parent" not in message.DESCRIPTOR.fields_by_name:
                return None
            message = message.parent
        field, value = message.DESCRIPTOR.fields_by_name[name], getattr(message, name)
        if field.enum_type:
            return field.enum_type.values_by_number[value].name
        if not field.message_type:
            return value
        if field.is_repeated:
            return [Node(item, self._source) for item in value]
        return Node(value, self._source) if message.HasField(name) else None

    def __str__(self) -> str:
        return self.replaced({})

    @property
    def span(self) -> Span:
        place = self.parse_location_range
        return place.start, place.end

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(name.id_string for name in self.names)

    def replaced(self, texts: Mapping[Span, str]) -> str:
        """This node's text, with some spans inside it replaced. Text for an empty span is inserted."""
        (done, end), pieces = self.span, []
        for (start, stop), text in sorted(texts.items()):
            pieces += [self._source[done:start].decode(), text]
            done = stop
        return "".join(pieces) + self._source[done:end].decode()

    def first_words(self) -> str:
        """For a message."""
        return " ".join(str(self).split())[:60]

    def in_place(self) -> str:
        """This node's text at its own line and column, so that an error's position fits the whole request."""
        before = self._source[: self.span[0]].decode().split("\n")
        return "\n" * (len(before) - 1) + " " * len(before[-1]) + str(self)

    def find(self, kind: str) -> list["Node"]:
        if self._inside is None:
            inside, pending = defaultdict(list), [self.message]
            while pending:
                message = pending.pop()
                inside[message.DESCRIPTOR].append(message)
                for field, value in message.ListFields():
                    if _holds_nodes(field):
                        pending += value if field.is_repeated else [value]
            self._inside = {descriptor.name: found for descriptor, found in inside.items()}
        return [Node(message, self._source) for message in self._inside.get(f"AST{kind}Proto", [])]


@cache
def _holds_nodes(field: Any) -> bool:
    leaves = ("ASTNodeProto", "ASTExpressionProto", "ASTIdentifierProto", "ASTPathExpressionProto", "ASTAliasProto")
    return bool(field.message_type) and field.message_type.name not in leaves
