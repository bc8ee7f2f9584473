"""What dbt makes of a generated project on the three BigQuery targets. Parsing needs no connection."""

import hashlib
import os
import re
from unittest import mock

import pytest
import yaml
from dbt.config.renderer import ProfileRenderer
from dbt_common.context import set_invocation_context

from support.dbt_project import run_dbt
from support.repository import render, write

pytestmark = pytest.mark.xdist_group("targets")

SNAPSHOT = "{% snapshot raw__orders_snapshot %} select * from {{ source('raw', 'orders') }} {% endsnapshot %}"
NO_LOGIN = {"DBT_DEV_NAME": "", "USER": "", "USERNAME": ""}


@pytest.fixture(scope="module")
def root(template, tmp_path_factory):
    answers = {"gcp_project": "acme-dev", "gcp_project_prod": "acme-prod", "source_tables": "orders"}
    root = render(template, tmp_path_factory.mktemp("targets"), **answers)
    write(root / "snapshots/raw/raw__orders_snapshot.sql", SNAPSHOT)
    return root


@pytest.mark.parametrize(
    ("target", "dataset"),
    [
        ("dev", "`acme-dev`.`shop_dev_taro_snapshots`"),
        ("ci", "`acme-dev`.`shop_ci_12_snapshots`"),
        ("prod", "`acme-prod`.`shop_snapshots`"),
    ],
)
def test_a_target_holds_the_teams_snapshot_alone_in_a_table_of_its_own(root, target, dataset):
    login = {**NO_LOGIN, "USER": "taro", "DBT_CI_ID": "12"}
    manifest = run_dbt(root, "parse", "--warn-error", target=target, env=login).result

    [snapshot] = [node for node in manifest.nodes.values() if node.config.enabled and node.resource_type != "operation"]
    [source] = manifest.sources.values()
    assert snapshot.relation_name == f"{dataset}.`raw__orders_snapshot`"
    assert source.relation_name == "`acme-prod`.`raw`.`orders`"
    defaults = {"strategy": "timestamp", "unique_key": "id", "updated_at": "updated_at", "hard_deletes": "invalidate"}
    defaults["persist_docs"] = {"relation": True, "columns": True}
    assert defaults.items() <= snapshot.config.to_dict().items()
    assert [hook.sql for hook in snapshot.config.pre_hook] == ["{{ snapshot_guard() }}"]
    folders = {
        macro.original_file_path.split("/")[0] for macro in manifest.macros.values() if macro.package_name == "shop"
    }
    assert folders == {"kit"}


@pytest.mark.parametrize("target", ["dev", "ci"])
def test_a_variable_sets_the_cap_on_bytes_billed(root, target):
    def cap(text):
        profiles = yaml.safe_load((root / "profiles.yml").read_bytes())
        with mock.patch.dict(os.environ, DBT_MAXIMUM_BYTES_BILLED=text):
            set_invocation_context(os.environ)
            return ProfileRenderer({}).render_data(profiles["shop"]["outputs"][target])["maximum_bytes_billed"]

    assert (cap(""), cap("20000000")) == (100 * 2**30, 20_000_000)
    with pytest.raises(Exception, match="1 TB"):
        cap("1 TB")


def test_every_login_gets_a_valid_dataset_of_its_own(root):
    def dataset(**login):
        profiles = yaml.safe_load((root / "profiles.yml").read_bytes())
        with mock.patch.dict(os.environ, NO_LOGIN | login):
            set_invocation_context(os.environ)
            return ProfileRenderer({}).render_data(profiles["shop"]["outputs"]["dev"])["dataset"]

    assert dataset(USERNAME="Taro.Yamada") == "shop_dev_taro_yamada"
    assert dataset(DBT_DEV_NAME="ty", USER="root") == "shop_dev_ty"
    japanese = {dataset(USERNAME=name) for name in ("山田", "田中", "山田a", "田中a")}
    assert len(japanese) == 4
    assert all(re.fullmatch(r"shop_dev_\w+", name, re.ASCII) for name in japanese)
    for name in ("", "山田", "CORP\\Ito", "a b~\x7f", "İ", "z\u212a", "𠮷", "007"):
        suffix = "" if name.isascii() else hashlib.md5(name.encode()).hexdigest()[:8]
        assert dataset(USERNAME=name) == f"shop_dev_{re.sub('[^a-z0-9]', '_', name.lower())}{suffix}"
