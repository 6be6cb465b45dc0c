"""Runs each check over each text of a skill, and sums up."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from django.utils import timezone

from core.errors import Unavailable
from fleetlore_common.skills.files import MAIN, File
from governance.redaction import RedactionFailed
from governance.screening import strings_in
from skills.scanning.findings import Finding
from skills.scanning.own_patterns import own_patterns
from skills.scanning.sensitive import sensitive_data
from skills.scanning.shell import dangerous_commands
from skills.scanning.steering import steering

MOST_CITES = 20
_MOST_SHOWN = 100
_SHOWN_OF_A_KIND = 5
_PROSE = (".md", ".mdx", ".markdown", ".txt", ".rst")
_READABLE = re.compile(rb"[\t\n\r -~]{8,}")
_UTF_16 = (b"\xff\xfe", b"\xfe\xff")


def scan_skill(
    files: Iterable[File],
    fields: Mapping[str, Any],
    faults: Iterable[str],
    *,
    cited: int,
    found: int,
) -> dict[str, Any]:
    """`cited` is how many memories it cites, and `found` how many of those its author can read.

    `faults` are those of its format, which have been put right in `files`.
    """
    files = list(files)
    beside = "\n\n".join([*strings_in(dict(fields)), *(file.path for file in files)])
    try:
        findings = [_shown(finding, "fields") for finding in _in_text(beside, is_prose=True)]
        findings += [finding for file in files for finding in _in_file(file)]
    except RedactionFailed as error:
        message = f"The skill could not be scanned, so nothing was done with it. {error}"
        raise Unavailable(message, code="REDACTION_FAILED") from None
    findings += [_shown(finding, "cites") for finding in _in_cites(cited, found)]
    findings += [_shown(Finding("FORMAT", fault, False), f"{MAIN}:1") for fault in faults]

    critical = sum(finding["severity"] == "critical" for finding in findings)
    return {
        "state": "quarantined" if critical else "clean",
        "scanned_at": timezone.now().isoformat(),
        "critical": critical,
        "warn": len(findings) - critical,
        "info": 0,
        "findings": sorted(findings, key=lambda finding: finding["severity"])[:_MOST_SHOWN],
    }


def _in_file(file: File) -> Iterator[dict[str, Any]]:
    text = file.text
    if text is not None:
        for finding in _in_text(text, is_prose=file.path.lower().endswith(_PROSE)):
            yield _shown(finding, f"{file.path}:{text.count(chr(10), 0, finding.offset) + 1}")
        return
    # One stray byte must not hide a script, and Windows saves scripts as UTF-16.
    data = file.data.replace(b"\0", b"") if file.data.startswith(_UTF_16) else file.data
    readable = b"\n".join(_READABLE.findall(data)).decode()
    yield from (_shown(f, file.path) for f in _in_text(readable, is_prose=False) if f.is_critical)
    yield _shown(Finding("BINARY_FILE", "Only the plain text in it was scanned.", False), file.path)


def _in_text(text: str, *, is_prose: bool) -> list[Finding]:
    kinds: dict[tuple[str, bool], list[Finding]] = {}
    for finding in (
        *steering(text, is_prose=is_prose),
        *dangerous_commands(text, is_prose=is_prose),
        *sensitive_data(text),
        *own_patterns(text),
    ):
        kinds.setdefault((finding.code, finding.is_critical), []).append(finding)
    return [finding for alike in kinds.values() for finding in alike[:_SHOWN_OF_A_KIND]]


def _in_cites(cited: int, found: int) -> Iterator[Finding]:
    if cited > MOST_CITES:
        yield Finding("MEMORY_ID_STUFFING", f"It cites {cited} memories.", False)
    if found < cited:
        message = f"{cited - found} of its cites are not memories that its author can read."
        yield Finding("UNKNOWN_CITE", message, False)


def _shown(finding: Finding, locator: str) -> dict[str, Any]:
    return {
        "code": finding.code,
        "severity": "critical" if finding.is_critical else "warn",
        "message": finding.message,
        # What is fatal is refused with 422, and so is never in a stored scan.
        "fatal": False,
        "locator": locator,
    }
