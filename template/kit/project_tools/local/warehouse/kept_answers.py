"""Keeps what Google's parser and analyzer said, for all of a user's projects. Most SQL is the same in each build.

Only the SQL and the columns of its tables decide those answers. The evaluator's depend on rows, and are never kept.
"""

import hashlib
import re
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path

from project_tools.errors import ToolError

# An answer replaces an older one that has the same slot, so the folder cannot grow past these limits.
_SLOTS, _MOST_BYTES = 8192, 50_000
# dbt puts the time of day into the name of a temporary table.
_TEMPORARY_NAME = re.compile(rb"__dbt_tmp[0-9]{12}")


def kept_answer(folder: Path, question: bytes, ask: Callable[[], bytes]) -> bytes:
    """What `ask` gave for this question before, or else what it gives now."""
    names = dict.fromkeys(_TEMPORARY_NAME.findall(question))
    # Protobuf stores the length of each text, so a stand-in is as long as its name.
    stand_ins = {name: b"__dbt_tmp%012d" % number for number, name in enumerate(names)}
    digest = hashlib.sha256(_renamed(question, stand_ins)).digest()
    slot = folder / str(int.from_bytes(digest) % _SLOTS)

    if (kept := _read(slot)).startswith(digest):
        return _renamed(kept.removeprefix(digest), {stand_in: name for name, stand_in in stand_ins.items()})
    answer = ask()
    _write(slot, digest + _renamed(answer, stand_ins))
    return answer


def _renamed(message: bytes, names: Mapping[bytes, bytes]) -> bytes:
    return _TEMPORARY_NAME.sub(lambda found: names.get(found[0], found[0]), message)


def _read(slot: Path) -> bytes:
    try:
        return zlib.decompress(slot.read_bytes())
    except (FileNotFoundError, zlib.error):  # The slot is empty, or another process has not finished writing it.
        return b""


def _write(slot: Path, content: bytes) -> None:
    if len(packed := zlib.compress(content, level=1)) > _MOST_BYTES:
        return
    try:
        slot.parent.mkdir(exist_ok=True)
        slot.write_bytes(packed)
    except OSError as error:
        raise ToolError(f"Cannot write to {slot.parent}: {error.strerror}.") from error
