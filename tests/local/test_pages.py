"""The examples of the reference's pages on watch, scenario and diff."""

import pytest

from support.repository import commit_all
from support.walkthrough import follow


@pytest.mark.parametrize(("page", "lines"), [("watch.md", 6), ("testing.md", 7)])
def test_the_page_shows_what_happens(root, page, lines):
    commit_all(root)
    assert follow(root / "kit/docs" / page, root) == lines
