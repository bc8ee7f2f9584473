"""The local warehouse. Google's analyzer and evaluator judge its SQL; an emulator serves the API and holds tables."""

from project_tools.local.warehouse.server import Warehouse
from project_tools.local.warehouse.tables import INGESTION_COLUMNS, TableId, stand_in

__all__ = ["INGESTION_COLUMNS", "TableId", "Warehouse", "stand_in"]
