"""What other requests see of a transaction, and what a failed one leaves."""

import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from project_tools.local.warehouse import Warehouse, transactions
from support.dialect import Dialect

pytestmark = pytest.mark.xdist_group("transactions")


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    with Warehouse(tmp_path_factory.mktemp("warehouse")) as warehouse:
        dialect = Dialect(warehouse)
        yield lambda sql: dialect.answer(sql)[0]


@pytest.mark.parametrize("end", ["select 1 / 0; commit", "select st_geogpoint(1, 2); commit", "select 'no commit'"])
def test_a_transaction_that_does_not_commit_changes_nothing(ask, end):
    ask(f"begin transaction; delete d.sales where true; truncate table d.shops; {end}")
    assert ask("select count(*) from d.sales, d.shops") == [["3"]]


def test_others_see_a_change_only_after_the_commit(ask):
    commit, seen = transactions.commit, []

    def look_then_commit(request, statement):
        other = threading.Thread(target=lambda: seen.extend(ask("select n from d.seen")))
        with request.turns.passed():
            other.start()
            other.join()
        commit(request, statement)

    ask("create table d.seen as select 1 as n")
    with mock.patch.object(transactions, "commit", look_then_commit):
        ask("begin transaction; update d.seen set n = 2 where true; commit")
    assert seen + ask("select n from d.seen") == [["1"], ["2"]]


def test_transactions_that_cross_neither_hang_nor_lose_a_write(ask):
    ask("create table d.a as select 0 as n; create table d.b as select 0 as n")
    a, b = (f"update d.{name} set n = n + 1 where true" for name in "ab")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(ask, [f"begin transaction; {a}; {b}; commit", a, f"begin transaction; {b}; {a}; commit"] * 2))
    assert ask("select a.n, b.n from d.a, d.b") == [["6", "4"]]
