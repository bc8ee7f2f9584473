"""How requests run side by side."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from project_tools.local.warehouse.tables import TableId


class Turns:
    """One request at a time touches the tables. It lets the next go on while it waits for Google's code."""

    def __init__(self) -> None:
        self._turn = threading.Condition(threading.Lock())
        self._writers: dict[TableId, int] = {}

    @contextmanager
    def taken(self) -> Iterator[None]:
        with self._turn:
            try:
                yield
            finally:
                self.unclaim()

    @contextmanager
    def passed(self) -> Iterator[None]:
        self._turn.release()
        try:
            yield
        finally:
            self._turn.acquire()

    def claim(self, id: TableId) -> None:
        """Wait until no other statement is changing this table.

        None is stuck: a statement claims one table at most, and only one transaction at a time claims more.
        """
        me = threading.get_ident()
        self._turn.wait_for(lambda: self._writers.setdefault(id, me) == me)

    def unclaim(self) -> None:
        self._writers = {id: writer for id, writer in self._writers.items() if writer != threading.get_ident()}
        self._turn.notify_all()
