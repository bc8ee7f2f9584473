"""Fills the local warehouse's source tables from samples/."""

import csv
import io

from project_tools.local.warehouse import TableId, Warehouse
from project_tools.project import Project


def load_samples(project: Project, warehouse: Warehouse) -> None:
    local = project.output("local")
    target = {"project": local["project"], "database": local["project"], "schema": local["dataset"]}
    for table in project.source_tables():
        source = table.source_declared
        table_id = TableId(
            project.render(source.get("database") or source.get("project") or local["project"], **target),
            project.render(source.get("schema") or source.get("dataset") or table.source, **target),
            project.render(table.declared.get("identifier") or table.name, **target),
        )
        columns = {column["name"]: column.get("data_type", "string") for column in table.columns}
        path = project.root / "samples" / table.source / f"{table.name}.csv"
        text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
        if columns:
            rows = [[row[name] or None for name in columns] for row in csv.DictReader(io.StringIO(text))]
            warehouse.replace_table(table_id, columns, rows, "")
