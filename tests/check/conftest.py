import pytest


@pytest.fixture
def root(rendered, tmp_path):
    """A fresh project with the examples, not yet in git."""
    return rendered(tmp_path / "分析 shop")
