"""A load job, which is how dbt sends a seed."""

import io
from typing import Any

from project_tools.data_types import DataType, as_field, field_type
from project_tools.local.values import convert
from project_tools.local.warehouse.definitions import save
from project_tools.local.warehouse.errors import Rejected, Unsupported
from project_tools.local.warehouse.queries import Request
from project_tools.local.warehouse.tables import Table, TableId, evaluated_type, from_cells

_READERS = {"bytes": "from_base64({})", "json": "parse_json({})"}


def load(request: Request, id: TableId, settings: dict[str, Any], data: bytes) -> Table:
    import pyarrow  # type: ignore[import-untyped]
    from pyarrow import csv

    if (
        settings.get("sourceFormat", "CSV") != "CSV"
        or "schema" not in settings
        or settings.get("writeDisposition") != "WRITE_TRUNCATE"
    ):
        raise Unsupported("a load job other than a seed's")
    request.require_dataset(*id[:2])
    columns = {field["name"]: field_type(field) for field in settings["schema"]["fields"]}
    texts = {f"c{number}": DataType("string") for number in range(len(columns))}
    try:
        read = csv.read_csv(
            io.BytesIO(data),
            csv.ReadOptions(column_names=list(texts), skip_rows=int(settings.get("skipLeadingRows", 0))),
            csv.ParseOptions(delimiter=settings.get("fieldDelimiter") or ","),
            csv.ConvertOptions(
                column_types=dict.fromkeys(texts, "string"),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
        cells = [
            [_cell(cell, kind) for cell in column.to_pylist()]
            for column, kind in zip(read, columns.values(), strict=True)
        ]
    except (pyarrow.ArrowInvalid, ValueError) as error:
        raise Rejected(f"Error while reading data: {error}") from error
    loaded = request.emulator.tables.scratch(from_cells(texts, list(zip(*cells, strict=True))))
    values = (
        _READERS.get(kind.kind, f"cast({{}} as {evaluated_type(kind)})").format(name)
        for name, kind in zip(texts, columns.values(), strict=True)
    )
    rows = request.rows(f"select {', '.join(values)} from `{'.'.join(loaded.id)}`", lambda: columns)
    return save(
        request, id, {"type": "TABLE", "schema": {"fields": [as_field(*column) for column in columns.items()]}}, [rows]
    )


def _cell(text: str | None, data_type: DataType) -> object:
    """A load takes more spellings of these two types than CAST does."""
    if data_type.kind == "string" or not text:
        return text if data_type.kind == "string" else None
    try:
        return convert(text, data_type) if data_type.kind in ("bool", "timestamp") else text
    except ValueError:
        return text  # CAST has the last word, and names the value.
