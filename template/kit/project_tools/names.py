"""Names as files carry them."""

import os
import re


def file_stem(name: str) -> str:
    """A name that is safe as one part of a path. Windows reserves a few for devices."""
    return re.sub(r"(?i)^(con|prn|aux|nul|com\d|lpt\d)$", r"\1_", re.sub(r"\W", "_", name))


def on_disk(name: str) -> str:
    """Git keeps file names in UTF-8, whatever the locale."""
    return os.fsdecode(name.encode())


def as_typed(name: str) -> str:
    """A file's name or an argument, with the UTF-8 that the locale could not read."""
    return name.encode(errors="surrogateescape").decode(errors="replace")
