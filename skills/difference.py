"""What changed between two versions of a skill, as a unified diff."""

import difflib
import hashlib
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from fleetlore_common.skills.files import File

# difflib's time grows with the product of two texts' lines. Past this, a change is one hunk.
_MOST_PAIRS = 4_000_000


def difference(before: Iterable[File], after: Iterable[File]) -> str:
    old, new = ({file.path: file for file in files} for files in (before, after))
    lines, budget = [], _MOST_PAIRS
    for path in sorted(path for path in old | new if old.get(path) != new.get(path)):
        a, b = _lines(old.get(path)), _lines(new.get(path))
        lines += [f"--- {_label('a', old.get(path))}\n", f"+++ {_label('b', new.get(path))}\n"]
        if len(a) * len(b) <= budget:
            budget -= len(a) * len(b)
            lines += list(difflib.unified_diff(a, b))[2:]
        else:
            lines += _one_hunk(a, b)
    return "".join(line if line.endswith("\n") else f"{line}\n" for line in lines)


def _label(side: str, file: File | None) -> str:
    return "/dev/null" if file is None else f"{side}/{file.path}" + "\texecutable" * file.executable


def _lines(file: File | None) -> list[str]:
    if file is None:
        return []
    if (text := file.text) is None:
        return [f"Binary, {len(file.data):,} bytes, sha256 {hashlib.sha256(file.data).hexdigest()}"]
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _one_hunk(a: list[str], b: list[str]) -> Iterator[str]:
    start = _in_common(a, b)
    end = _in_common(a[start:][::-1], b[start:][::-1])
    removed, added = a[start : len(a) - end], b[start : len(b) - end]
    yield f"@@ -{start + 1},{len(removed)} +{start + 1},{len(added)} @@"
    yield from (f"-{line}" for line in removed)
    yield from (f"+{line}" for line in added)


def _in_common(a: list[str], b: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, a, b)))
