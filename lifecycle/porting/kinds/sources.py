"""What was said, and how far each transcript has been read."""

from uuid import UUID

from core.digests import private_digest
from core.users import User, key_for_user
from governance.models import Visibility
from governance.policy import governance_settings
from governance.screening import Screen, threats_in
from governance.users import stated_in
from lifecycle.porting import records
from lifecycle.porting.entity_names import Namer
from lifecycle.porting.kinds.base import Kind, Row, as_json
from lifecycle.porting.kinds.states import keep_masked_values
from memory.models import Source, Watermark


class Sources(Kind[records.Source, Source]):
    name, record, model = "source", records.Source, Source
    columns = {"session_id": "run_id", "said": "data", "replaced_by": "replaced_by_id"}
    # So that a turn's revision comes before the one that it replaced.
    order = ("-id",)
    refers_to = {"replaced_by": "source"}

    def describe(self, row: Source, named: Namer) -> Row:
        return {"kind": "event" if row.key == row.digest else "turn"}

    def user_of(self, record: records.Source) -> User | None:
        return super().user_of(record) or stated_in(record.said.metadata)

    def build(self, record: records.Source) -> Source:
        said = {"data": as_json(record.said), "run_id": record.session_id}
        screen = Screen("write")
        fields = screen.fields(said | {"turn_id": record.turn_id})
        source = self.copy(record, **fields, threats=threats_in(fields))
        keep_masked_values(source, screen)
        if source.threats and governance_settings.current().poisoning.action == "hold":
            source.visibility = Visibility.AGENT
        # An event is not sent again, since its watermark has passed it.
        source.key = source.digest = private_digest("imported source", record.id)
        if record.kind == "turn":
            source.key = private_digest("turn", record.agent_id, record.session_id, record.turn_id)
            source.key = key_for_user(source.key, source.user_key)
            # Once masked, two revisions may have the same words.
            if record.replaced_by is None:
                source.digest = private_digest("said", said["data"]["turns"], {})
        return source

    def traces(self, record: records.Source, row: Source) -> list[UUID | str]:
        return [row.id, row.key]


class Watermarks(Kind[records.Watermark, Watermark]):
    name, record, model = "watermark", records.Watermark, Watermark
    key = ("doc_id",)
