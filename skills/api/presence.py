from typing import Annotated

from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.schema import Label, Name, Output, Text, few_entries
from governance.identity import act_as
from memory.parameters import Acting
from skills.presence.heartbeats import record_heartbeat
from tenants.limits import Rate

MAX_SKILLS = 5000


class Heartbeat(Acting):
    client: Annotated[str, Text(50)]
    """What runs the agent, such as `openclaw` or `claude-code`."""
    version: Annotated[str, Text(50)]
    """The version of the plugin or hook that sends this."""
    host: Label | None = None
    """A name for this installation, if the agent runs in several places."""
    skills: Annotated[dict[Label, Label | None], few_entries(MAX_SKILLS)] | None = None
    """The `content_hash` of each installed skill, by its slug or its folder's name.

    If left out, the last report stands.
    """
    fleet_id: Name | None = None
    """If it installs only this fleet's skills, and those for every fleet."""


class HeartbeatReply(Output):
    out_of_date: list[str]
    """Installed, but another version is served."""
    missing: list[str]
    """Served to this agent, but not installed."""
    withdrawn: list[str]
    """Installed, but not served to this agent."""


class HeartbeatView(APIView):
    rate = Rate.READ

    @endpoint("send_heartbeat", changes=False)
    def post(self, actor: Actor, body: Heartbeat) -> HeartbeatReply:
        """Say that an agent is running, and learn which of its skills need a sync."""
        given = body.model_dump(include={"client", "version", "host", "skills", "fleet_id"})
        drift = record_heartbeat(actor=act_as(actor, body.agent_id), **given)
        return HeartbeatReply.model_validate(drift._asdict())
