"""Finds the template that this command belongs to, and lets the command import the tools in its kit."""

import sys
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_CHECKOUT = _PACKAGE.parents[1]
BUNDLED = _PACKAGE / "bundled"
OWN_TEMPLATE = _CHECKOUT if (_CHECKOUT / "copier.yml").is_file() else BUNDLED

# The kit is on no package index, and the command needs few of its dependencies, so it is imported where it lies.
sys.path.insert(0, str(OWN_TEMPLATE / "template" / "kit"))
