"""Which tools each address serves."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.tools import Tool
from governance import tools as governance
from governance.oauth.resources import COMPACT_PATH, FULL_PATH
from knowledge.causes import tools as causes
from knowledge.entities import tools as entities
from knowledge.facts import tools as facts
from knowledge.insights import tools as insights
from knowledge.reveals import tools as reveals
from memory.api import listing_tools
from memory.api import tools as writing
from memory.compact import tools as compact
from memory.documents import tools as documents
from memory.search import tools as search
from skills import tools as skills


@dataclass(frozen=True)
class Surface:
    tools: Sequence[Tool]
    instructions: str

    def find(self, name: str) -> Tool | None:
        return next((tool for tool in self.tools if tool.name == name), None)


FULL = Surface(
    [
        search.caura_recall,
        writing.caura_write,
        writing.caura_manage,
        listing_tools.caura_list,
        listing_tools.caura_stats,
        documents.caura_doc,
        entities.caura_entity_get,
        search.caura_tune,
        insights.caura_insights,
        skills.caura_evolve,
        governance.caura_keystones,
        governance.caura_keystones_set,
        causes.fleetlore_trace,
        facts.fleetlore_confirm,
        reveals.fleetlore_reveal,
    ],
    "Memory that you share with other agents. Read caura_keystones as you begin, and use "
    "caura_recall before each task. Save what will matter again with caura_write, and say how "
    "recalled advice worked with caura_evolve. If the user asks how to spend fewer tokens on these "
    "tools, the recommended address is /mcp/compact.",
)
COMPACT = Surface(
    [
        compact.recall_memory,
        compact.remember_memory,
        compact.replace_memory,
        compact.forget_memory,
        facts.confirm_memory,
        compact.memory_stats,
        governance.read_keystones,
        skills.report_outcome,
    ],
    "Memory that you share with other agents. Call read_keystones as you begin, and "
    "recall_memory before each task. Save what will matter again with remember_memory, and say "
    "how recalled advice worked with report_outcome.",
)
SURFACES = {FULL_PATH: FULL, COMPACT_PATH: COMPACT}
