"""Agents that write, search and remove all along, and repeat each request until it is answered."""

import itertools
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from random import Random
from typing import Any

import httpx

from bench.faults.ledger import Ledger, Written, memory_of
from bench.faults.waiting import PATIENCE_SECONDS

Reply = httpx.Response
Doors = Sequence[httpx.Client]
"""One agent's client for each web process."""

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
_VOCABULARY = ["".join(pair) + "k" for pair in itertools.product(_SYLLABLES, repeat=2)]
_LONGEST_PAUSE = 30
_RETRY_SECONDS = 0.5
_SHARE_OF_REPLIES_DROPPED = 0.1


class _Abandoned(Exception):
    pass


@dataclass(eq=False)
class Writer:
    doors: Doors
    ledger: Ledger
    name: str
    """It is also the seed of its words."""
    visibility: str = "scope_team"
    is_shared: bool = False
    """Whether the tenant's other writers may read what it writes."""
    admin: Doors = ()
    """Where it has its memories erased."""
    is_abandoned: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self._random = Random(self.name)
        self._owed: list[tuple[Written, httpx.Client]] = []

    def take_a_turn(self, everyone: Sequence["Writer"]) -> None:
        act = self._random.choices(["write", "delete", "erase"], [16, 2, 1])[0]
        unchecked = {memory for memory, _ in self._owed}
        own = [m for m in self.ledger.kept if m.author == self.name and m not in unchecked]
        if act != "write" and own:
            self.remove(self._random.choice(own[-20:]), erase=act == "erase")
        elif written := self.write():
            # Whatever this gives is judged at the end.
            self._random.choice([each for each in everyone if each is not self]).search(written[0])

    def write(self) -> list[Written]:
        shape = self._random.choices(["single", "long", "bulk", "keyless bulk"], [12, 4, 1, 1])[0]
        key = self._unique_word()
        headers = {"X-Bulk-Attempt-Id": key} if "bulk" in shape else {}
        headers |= {} if shape == "keyless bulk" else {"Idempotency-Key": key}
        body: dict[str, Any]
        if "bulk" in shape:
            # More than five make a slow job. The first is chunked.
            texts = [self._text(is_long=not at) for at in range(self._random.randint(3, 8))]
            path, body = "/memories/bulk", {"items": [{"content": text} for text in texts]}
        else:
            texts = [self._text(is_long=shape == "long")]
            path, body = "/memories", {"content": texts[0]}
        body["visibility"] = self.visibility
        door, reply = self._change(self.doors, "POST", path, json=body, headers=headers)
        written = list(self._acknowledged(reply, texts, self.doors.index(door)))
        self.ledger.written += written
        self._check([(each, self.doors[each.door - 1]) for each in written])
        return written

    def remove(self, memory: Written, *, erase: bool) -> None:
        if erase:
            body: dict[str, Any] = {"selector": {"memory_ids": [memory.id]}}
            _, preview = self._send(self.admin, "POST", "/erasures/preview", json=body)
            body["digest"] = preview.json().get("digest")
            _, reply = self._change(self.admin, "POST", "/erasures", json=body)
            self.ledger.erased.add(memory.id)
        else:
            _, reply = self._change(self.doors, "DELETE", f"/memories/{memory.id}")
        # An earlier try may have deleted it. If not, it is found to be surplus.
        self._expect(reply, 200, 201, 202, 204, *([] if erase else [404]))
        self.ledger.removed_at[memory.id] = time.monotonic()
        self._check([(memory, door) for door in self.doors])

    def search(self, memory: Written) -> None:
        while self._search(memory, self._random.choice(self.doors)) is None:
            self._wait()
        self.ledger.reads["for another's memory"] += 1

    def finish(self) -> None:
        while self._owed:
            self._check([])
            self._wait()

    def _check(self, fresh: list[tuple[Written, httpx.Client]]) -> None:
        """A host that does not answer is asked again at the next turn, so that writing goes on."""
        due, self._owed, away = [*fresh, *self._owed], [], set()
        for place, (memory, door) in enumerate(due):
            if door not in away and self._is_answered(memory, door):
                self.ledger.reads["at once" if place < len(fresh) else "once it answered"] += 1
            else:
                away.add(door)
                self._owed.append((memory, door))

    def _is_answered(self, memory: Written, door: httpx.Client) -> bool:
        if (found := self._search(memory, door)) is None:
            return False
        if memory.id not in self.ledger.removed_at:
            if memory.id not in found:
                self.ledger.not_found_at_once.append(memory.id)
            return True
        if (reply := self._try(door, "GET", f"/memories/{memory.id}")) is not None:
            self._expect(reply, 404)
        return reply is not None

    def _search(self, memory: Written, door: httpx.Client) -> list[str] | None:
        began = time.monotonic()
        if (reply := self._try(door, "POST", "/search", json=memory.query)) is None:
            return None
        found = list(map(memory_of, reply.json()["items"])) if self._expect(reply, 200) else []
        for id in found:
            latest = self.ledger.given_at.get((self.name, id), began)
            self.ledger.given_at[self.name, id] = max(latest, began)
        return found

    def pause(self) -> float:
        return self._random.uniform(0, _LONGEST_PAUSE)

    def _change(self, doors: Doors, *request: str, **more: Any) -> tuple[httpx.Client, Reply]:
        while True:
            door, reply = self._send(doors, *request, **more)
            # A kill seldom falls between a commit and its reply, which is what tests a retry.
            if not reply.is_success or self._random.random() > _SHARE_OF_REPLIES_DROPPED:
                return door, reply
            self.ledger.retried.append("reply dropped")

    def _send(self, doors: Doors, *request: str, **more: Any) -> tuple[httpx.Client, Reply]:
        while (reply := self._try(door := self._random.choice(doors), *request, **more)) is None:
            self._wait()
        return door, reply

    def _try(self, door: httpx.Client, *request: str, **more: Any) -> Reply | None:
        try:
            reply = door.request(*request, **more)
        except httpx.TransportError as error:
            self.ledger.retried.append(type(error).__name__)
            return None
        if reply.status_code == 503 or "REQUEST_IN_PROGRESS" in reply.text:
            self.ledger.retried.append(reply.json()["error"]["code"])
            return None
        return reply

    def _wait(self) -> None:
        if self.is_abandoned.wait(_RETRY_SECONDS):
            raise _Abandoned

    def _expect(self, reply: Reply, *statuses: int) -> bool:
        if reply.status_code not in statuses:
            asked = f"{reply.request.method} {reply.url.path.split('/')[3]}"
            self.ledger.wrong_replies[f"{asked}: {reply.status_code} {reply.text[:200]}"] += 1
        return reply.status_code in statuses

    def _acknowledged(self, reply: Reply, texts: list[str], door: int) -> Iterator[Written]:
        if not self._expect(reply, 200, 201):
            return
        results = reply.json().get("results") or [{"status": "created", "id": reply.json()["id"]}]
        for result, text in zip(results, texts, strict=True):
            # A retry that is taken for the same text said anew has been acted on twice.
            if result["status"] in ("created", "duplicate_attempt"):
                yield Written(result["id"], text, self.name, self.is_shared, door)
            else:
                self.ledger.wrong_replies[f"an item was {result['status']}"] += 1

    def _text(self, *, is_long: bool) -> str:
        """Made-up words, so that nothing is redacted, held, or retired as contradicted."""
        lengths = [120] * 3 if is_long else [8]
        paragraphs = (" ".join(self._random.choices(_VOCABULARY, k=words)) for words in lengths)
        return ".\n\n".join(paragraphs) + f" {self._unique_word()}."

    def _unique_word(self) -> str:
        return "".join(self._random.choices(_SYLLABLES, k=7)) + "k"


class Pace:
    """Writers idle along, but some wake just before a fault, so that it catches them at work."""

    def __init__(self) -> None:
        self._woken = threading.Condition()
        self.is_over = False

    def wake(self, count: int) -> None:
        with self._woken:
            self._woken.notify(count)

    def end(self) -> None:
        with self._woken:
            self.is_over = True
            self._woken.notify_all()

    def rest(self, seconds: float) -> None:
        with self._woken:
            if not self.is_over:
                self._woken.wait(seconds)


@contextmanager
def writing(writers: Sequence[Writer]) -> Iterator[Pace]:
    """Leaving the block waits for the replies to the last requests."""
    pace = Pace()

    def keep_writing(writer: Writer) -> None:
        with suppress(_Abandoned):
            while not pace.is_over:
                writer.take_a_turn(writers)
                pace.rest(writer.pause())
            writer.finish()

    with ThreadPoolExecutor(len(writers)) as threads:
        running = [threads.submit(keep_writing, writer) for writer in writers]
        try:
            yield pace
            pace.end()
            for each in running:
                each.result(PATIENCE_SECONDS)
        finally:
            pace.end()
            for writer in writers:
                writer.is_abandoned.set()
