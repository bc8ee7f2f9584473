"""The generated project's commands, where the locale's encoding cannot hold Japanese."""

import json
import os
import re

from support.repository import run, write

LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONWARNDEFAULTENCODING": "1"}


def test_a_japanese_table_in_a_japanese_folder_reaches_its_view_and_no_file_is_read_by_the_locale(root):
    def command(*words):
        done = run(*words, cwd=root, env=os.environ | LOCALE)
        assert re.findall(r"project_tools\S+ EncodingWarning", done.stderr) == []
        return done.stdout

    write(root / "列.csv", "table_name,column_name,data_type\n顧客,番号,INT64\n顧客,名前,STRING\n")
    write(root / "samples/raw/顧客.csv", "番号,名前\n1,山田\n")

    command("dbt-add", "source", "raw", "--from", "列.csv")
    command("dbt-add", "snapshot", "raw.顧客", "--key", "番号")
    command("dbt-check")
    command("dbt-local", "build", "--select", "+raw__顧客_latest")
    shown = command("dbt-local", "show", "--quiet", "--output", "json", "--select", "raw__顧客_latest")

    assert json.loads(shown)["show"] == [{"番号": 1, "名前": "山田", "deleted_at": None}]
