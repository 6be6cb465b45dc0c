from datetime import UTC, datetime
from xml.etree import ElementTree

import httpx

pytest_plugins = ["tests.sdk.fixtures"]


class LosesFirstReplies(httpx.HTTPTransport):
    def __init__(self):
        super().__init__(verify=False)
        self.seen = set()

    def handle_request(self, request):
        response = super().handle_request(request)
        if request.url.path in self.seen:
            return response
        self.seen.add(request.url.path)
        response.close()
        raise httpx.ReadError("Lost")


def state(client, kind, title, **more):
    updates = {"beads_create": [{"type": kind, "title": title}], "associations": []}
    return client.capture(title, "Noted.", session_id="s", crawler_updates=updates, **more).bead_id


def test_a_lost_reply_neither_captures_nor_flushes_twice(hire, no_backoff):
    client = hire(transport=LosesFirstReplies())

    receipt = client.capture("Which queue?", "We decided to use Redis.", session_id="s")
    flushed = client.sessions.flush("s")
    started = client.sessions.start("next")

    assert receipt.duplicate
    assert not flushed.skipped
    assert flushed.result.included_bead_ids == started.included_bead_ids == receipt.bead_ids
    assert "use Redis" in client.sessions.continuity("next").text


def test_links_are_stated_traced_exported_and_retracted(hire):
    client = hire()
    disk = state(client, "incident", "The disk filled up.", traces={"df": "100%"})
    backup = state(client, "outcome", "The nightly backup failed.")
    move = state(client, "decision", "Move archives to object storage.")
    first = client.links.add(backup, "caused_by", disk, reason="No room")
    second = client.links.add(backup, "led_to", move)

    answer = client.execute("Why did we move archives to object storage?", hydration={})
    assert answer.chains[0].path == [move, backup, disk]
    assert answer.chains[0].edges == [second, first]
    assert client.trace(anchor_ids=[disk]).chains[0].beads[-1].id == move
    assert client.sessions.recall("Why did the backup fail?").chains[0].path == [backup, disk]
    assert [b.id for b in client.sessions.search("disk", bead_types=["incident"]).anchors] == [disk]
    (item,) = client.sessions.hydrate([backup], adjacent_before=1).items
    assert [message["role"] for message in item.turn.turns] == ["user", "assistant"]
    assert item.before[0].traces == {"df": "100%"}
    assert list(client.links.list(page_size=1)) == [first, second]

    client.links.retract(first.id)
    edges = ElementTree.fromstring(client.links.export_graphml()).findall(".//{*}edge")
    assert [edge.get("id") for edge in edges] == [second.id]


def test_a_transcripts_cursors_default_to_its_events(hire, backend):
    backend.settings.update({"interviewer": {"enabled": True}})
    said = {"role": "assistant", "kind": "reply", "content": "We decided to use Redis."}

    receipt = hire().sessions.submit_transcript("n", [{"seq": 7, "ts": datetime.now(UTC), **said}])

    assert (receipt.status, receipt.watermark, receipt.memories_written) == ("committed", 7, 1)
