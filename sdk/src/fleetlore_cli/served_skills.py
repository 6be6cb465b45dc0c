"""The skills that a server gives an agent."""

import functools
from collections.abc import Iterator
from itertools import count
from typing import Any
from urllib.parse import quote

from fleetlore_cli import skill_sync
from fleetlore_cli.remote import Server
from fleetlore_common.skills.archive import from_zip
from fleetlore_common.skills.files import File

_PAGE = 1000


def _installable(server: Server, fleet_id: str | None) -> Iterator[dict[str, Any]]:
    asked = {"fleet_id": fleet_id, "include_content": False, "limit": _PAGE}
    for offset in count(0, _PAGE):
        page = server.ask("POST", "/skills/installable", **asked, offset=offset)
        yield from page
        if len(page) < _PAGE:
            return


def zipped(server: Server, doc_id: str, *, served_only: bool = False) -> bytes:
    path = f"/skills/{quote(doc_id)}/export"
    return server.send("GET", path, params={"served_only": served_only}).content


def _served_files(server: Server, doc_id: str) -> list[File]:
    """A skill that is withdrawn during a sync must not give way to one that waits."""
    return from_zip(zipped(server, doc_id, served_only=True))[1]


def approved_skills(server: Server, fleet_id: str | None) -> dict[str, skill_sync.Approved]:
    return {
        skill["data"]["folder"]: skill_sync.Approved(
            skill["data"]["content_hash"], functools.partial(_served_files, server, skill["doc_id"])
        )
        for skill in _installable(server, fleet_id)
    }
