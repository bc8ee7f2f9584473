"""The local warehouse's score on the project's own dialect cases."""

from pathlib import Path


def score(scratch: Path) -> str:
    from project_tools.local.warehouse import Warehouse
    from project_tools.local.warehouse.backend import LIMIT
    from support.dialect import CASES, Dialect

    expected = CASES["exact"] | CASES["with_notice"]
    with Warehouse(scratch) as warehouse:
        dialect = Dialect(warehouse)
        valid = {sql: dialect.answer(sql) for sql in [*expected, *CASES["refused"]]}
        rejected = sum(isinstance(dialect.answer(sql)[0], str) for sql in CASES["invalid"])
    right = [has_notice for sql, (rows, has_notice) in valid.items() if rows == expected.get(sql)]
    refused = sum(str(rows).startswith(LIMIT) for rows, _ in valid.values())
    return (
        f"Of {len(valid)} valid statements, {len(right)} are right ({sum(right)} of them with the notice), "
        f"{refused} are refused and {len(valid) - len(right) - refused} are wrong. "
        f"Of {len(CASES['invalid'])} invalid statements, {rejected} are rejected."
    )
