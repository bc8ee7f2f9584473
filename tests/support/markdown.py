"""Code blocks of the docs, so that tests run what the docs say."""

import re


def code_blocks(path, language=r"\w+"):
    """(language, text) for each fenced block, in order."""
    return re.findall(rf"(?ms)^```({language})\n(.*?)^```$", path.read_text(encoding="utf-8"))
