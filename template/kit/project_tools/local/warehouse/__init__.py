"""The local warehouse. Google's analyzer and evaluator judge its SQL; an emulator serves the API and holds tables."""

from project_tools.local.warehouse.server import Warehouse
from project_tools.local.warehouse.tables import TableId, stand_in

__all__ = ["TableId", "Warehouse", "stand_in"]
