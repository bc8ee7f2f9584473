"""Google's code is compiled once, and neither a slow query nor a crash costs more than its statement."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from project_tools.errors import ToolError
from project_tools.local.warehouse import TableId, Warehouse, compiled_module, googlesql, reference
from project_tools.local.warehouse.kept_answers import kept_answer
from support.dialect import Dialect
from support.repository import write


def test_two_runs_at_once_compile_once_over_what_a_killed_run_left(tmp_path):
    with (
        mock.patch("platformdirs.user_cache_path", return_value=tmp_path / "cache"),
        mock.patch.object(compiled_module, "_without_slow_assertions", return_value="(module)") as compiling,
    ):
        whole = (path := compiled_module.compiled_module()).read_bytes()
        path.write_bytes(whole[:10])
        path.with_suffix(".draft").write_bytes(whole[:20])
        with ThreadPoolExecutor() as threads:
            assert set(threads.map(lambda _: compiled_module.compiled_module(), range(2))) == {path}
    assert (compiling.call_count, path.read_bytes()) == (2, whole)


def test_another_build_of_googles_code_is_not_edited(tmp_path):
    write(other := tmp_path / "other.wasm", "(module)")
    with (
        mock.patch("platformdirs.user_cache_path", return_value=tmp_path / "cache"),
        mock.patch.object(compiled_module, "MODULE", str(other)),
        pytest.raises(ToolError, match="reinstall-package zetasql"),
    ):
        compiled_module.compiled_module()


def test_a_query_past_its_budget_goes_to_the_emulator_and_the_next_is_exact_again(tmp_path):
    slow = "select count(*) from unnest(generate_array(1, 9000)) a, unnest(generate_array(1, 9000)) b where a < b"
    with Warehouse(tmp_path) as warehouse:
        dialect = Dialect(warehouse)
        with mock.patch.object(reference, "MOST_SECONDS", 1):
            assert dialect.answer(slow) == ([[str(9000 * 8999 // 2)]], True)
        assert dialect.answer("select cast(1.0 as string)") == ([["1"]], False)


def test_a_kept_answer_serves_only_the_same_sql_on_the_same_columns(tmp_path, monkeypatch):
    monkeypatch.setattr(reference, "kept_answer", lambda _, *rest: kept_answer(tmp_path / "answers", *rest))

    def columns_of_a_view(folder, value):
        with Warehouse(tmp_path / folder) as warehouse:
            dialect, service = Dialect(warehouse), googlesql.Service
            dialect.answer(f"create table d.t as select {value} as v")
            with mock.patch.object(service, "call", autospec=True, side_effect=service.call) as call:
                dialect.answer("create view d.v as select v from d.t")
            was_asked = "Analyze" in [given.args[1] for given in call.call_args_list]
            return warehouse.columns_of(TableId("local-project", "d", "v"))["v"].kind, was_asked

    assert columns_of_a_view("first", "1") == ("int64", True)
    assert columns_of_a_view("again", "2") == ("int64", False)
    assert columns_of_a_view("retyped", "'a'") == ("string", True)


def test_a_kept_answer_names_todays_temporary_table_and_a_damaged_one_is_asked_again(tmp_path):
    first, second = b"a__dbt_tmp010203000004", b"a__dbt_tmp111213000014"
    assert kept_answer(tmp_path, first, lambda: b"read " + first) == b"read " + first
    assert kept_answer(tmp_path, second, lambda: b"asked") == b"read " + second
    [slot] = tmp_path.iterdir()
    slot.write_bytes(slot.read_bytes()[:-3])
    assert kept_answer(tmp_path, second, lambda: b"asked") == b"asked"


def test_waiting_for_the_processor_does_not_count_against_a_limit():
    stops = []
    with (
        mock.patch("time.process_time", return_value=0) as used,
        googlesql.processor_limit(0.1, lambda: stops.append(1)),
    ):
        while used.call_count < 3:
            time.sleep(0.05)
        assert not stops
        used.return_value = 0.2
        while not stops:
            time.sleep(0.05)


def test_statements_run_side_by_side_and_no_write_is_lost(tmp_path):
    both_in_google, call = threading.Barrier(2, timeout=120), googlesql._Worker.call

    def meeting(worker, name, *limits, **fields):
        if "meet" in fields.get("sql", ""):
            both_in_google.wait()
        return call(worker, name, *limits, **fields)

    writes = [sql for n in range(6) for sql in ("update d.t set n = n + 1 where n > 0", f"insert d.t select -{n}")]
    with (
        mock.patch.object(googlesql, "MOST_PROCESSES", 2),
        Warehouse(tmp_path) as warehouse,
        ThreadPoolExecutor(4) as threads,
    ):
        dialect = Dialect(warehouse)
        with mock.patch.object(googlesql._Worker, "call", meeting):
            assert list(threads.map(dialect.answer, ["select 'meet'"] * 2)) == [([["meet"]], False)] * 2
        dialect.answer("create table d.t as select 1 as n")
        assert list(threads.map(dialect.answer, writes)) == [([], False)] * 12
        assert dialect.answer("select max(n), count(*) from d.t") == ([["7", "7"]], False)
