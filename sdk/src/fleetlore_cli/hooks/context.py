"""What an agent is given. The server has until a deadline, and is then no longer waited for."""

import json
import threading
import time
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib import request
from urllib.error import HTTPError

from fleetlore_cli.hooks import quoting, sessions
from fleetlore_cli.hooks.home import Connection, folder_of, log, save_json

KEYSTONES = "keystones.json"
_STATUS = "fleetlore connect {} --status"
_MIN_RELEVANCE = 0.5
_TOKEN_BUDGET = 800
_MOST_REMEMBERED = 300


class Call(threading.Thread):
    """A socket's timeout would bound neither the look-up of a name nor a reply that trickles."""

    def __init__(self, connection: Connection, path: str, body: Any = None) -> None:
        super().__init__(daemon=True)
        headers = {"X-API-Key": connection["key"], "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        self._path = path
        self._request = request.Request(f"{connection['url']}/api/v1{path}", data, headers)
        self._reply: Any = None
        self._trouble = "no answer in time (see --wait-ms)"
        self.is_refused = False
        self.start()

    def run(self) -> None:
        # The stock opener loads certificates for plain HTTP, and follows redirects with the key.
        opener = request.OpenerDirector()
        is_secure = self._request.type == "https"
        opener.add_handler(request.ProxyHandler())
        opener.add_handler(request.HTTPSHandler() if is_secure else request.HTTPHandler())
        opener.add_handler(request.HTTPErrorProcessor())
        opener.add_handler(request.HTTPDefaultErrorHandler())
        try:
            self._reply = json.load(opener.open(self._request))
        except HTTPError as error:
            self._trouble, self.is_refused = f"status {error.code}", error.code in (401, 403)
        except Exception as error:
            self._trouble = type(getattr(error, "reason", error)).__name__

    def reply(self, client: str, deadline: float) -> Any:
        self.join(max(deadline - time.monotonic(), 0))
        if (reply := self._reply) is None:
            log(client, f"Went on without {self._path}: {self._trouble}.")
        return reply


def at_start(
    client: str, connection: Connection, name: str, deadline: float, *, is_approved: bool
) -> str:
    rules = Call(connection, "/keystones")
    windows = [Call(connection, "/memory/continuity")]
    if is_approved:
        # This chooses a fresh window, which takes longer. If it is late, the last one serves.
        start = {"session_id": name, "source": client}
        windows.insert(0, Call(connection, "/memory/session-start", start))
    keystones = _or_last_known(client, rules.reply(client, deadline), is_refused=rules.is_refused)
    replies = filter(None, (window.reply(client, deadline) for window in windows))
    continuity: dict[str, Any] = next(replies, {"text": "", "included_bead_ids": []})
    if is_approved:
        with sessions.opened(client, name) as session:
            # A start also follows a compaction, which takes what was given out of the context.
            session["given_ids"] = []
            _note_given(session, continuity["included_bead_ids"], continuity["text"])
    listed = "\n".join("- {title}: {content}".format(**rule["data"]) for rule in keystones)
    binding = listed and f"Your organisation's rules. They bind you.\n{listed}"
    blocks = [quoting.block("rules", binding), quoting.block("memories", continuity["text"])]
    if rules.is_refused:
        # Or memory would stop, and nobody would know.
        blocks.append(
            f"Fleetlore refused its key. Tell the user to run `{_STATUS.format(client)}`."
        )
    return "\n".join(filter(None, blocks))


def _or_last_known(client: str, keystones: Any, *, is_refused: bool) -> Any:
    """Rules hold while the server is away."""
    saved = folder_of(client) / KEYSTONES
    if keystones is not None or is_refused:
        save_json(saved, keystones or [])
    with suppress(FileNotFoundError, ValueError):
        return json.loads(saved.read_bytes())
    return []


def start_recall(connection: Connection, query: str) -> Call:
    asked = {
        "query": query,
        "fleet_ids": [connection["fleet"]] if connection["fleet"] else None,
        "min_relevance": _MIN_RELEVANCE,
        "reference_datetime": datetime.now().astimezone().isoformat(),
        "top_k": 5,
        "token_budget": _TOKEN_BUDGET,
        # Neither an LLM nor a reranker would answer in time.
        "brief": False,
        "rerank": False,
        "items_alias": False,
    }
    return Call(connection, "/recall", asked)


def recalled(client: str, name: str, recall: Call, deadline: float) -> str:
    if not (found := recall.reply(client, deadline)):
        return ""
    with sessions.opened(client, name) as session:
        known = {hit["id"] for hit in found["memories"] if hit["run_id"] == name}
        if known.union(session.get("given_ids", [])).issuperset(found["citations"]):
            return ""
        _note_given(session, found["citations"], found["summary"])
    return quoting.block("memories", found["summary"])


def _note_given(session: sessions.Session, ids: list[str], text: str) -> None:
    session["given_ids"] = [*session.get("given_ids", []), *ids][-_MOST_REMEMBERED:]
    lines = [*session.get("given_lines", []), *quoting.quoted_lines(text)]
    session["given_lines"] = lines[-_MOST_REMEMBERED:]
