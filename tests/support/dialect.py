"""Runs the project's own dialect cases on a local warehouse."""

import re
from itertools import count
from pathlib import Path

import yaml
from google.api_core.exceptions import GoogleAPICallError

from support.dbt_project import client_of

CASES = yaml.load((Path(__file__).parents[1] / "warehouse/dialect_cases.yml").read_bytes(), yaml.BaseLoader)
_NEW_TABLE = re.compile("(?<![@a])@(?!@)")
_SPELLINGS = {"None": "null", "True": "true", "False": "false"}


class Dialect:
    def __init__(self, warehouse):
        self.warehouse, self._client, self._numbers = warehouse, client_of(warehouse), count()
        for sql in ["create schema d", *CASES["setup"]]:
            self._run(sql)

    def answer(self, sql):
        """(rows as text or the error's message, whether the run would end with the notice)"""
        self.warehouse.backend.doubts.clear()
        if _NEW_TABLE.search(sql):
            table = f"d.t{next(self._numbers)}"
            self._run(f"create table {table} as select 1 as id, 'a' as v union all select 2, 'b'")
            sql = _NEW_TABLE.sub(table, sql)
        try:
            rows = [[_SPELLINGS.get(str(cell), str(cell)) for cell in row] for row in self._run(sql)]
        except GoogleAPICallError as error:
            rows = error.errors[0]["message"]
        return rows, bool(self.warehouse.backend.doubts)

    def _run(self, sql):
        return list(self._client.query(sql, retry=None, job_retry=None).result())
