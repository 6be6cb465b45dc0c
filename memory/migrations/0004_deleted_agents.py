"""Apart from the change of the tables, whose lock would stop every request while this runs."""

from typing import Any

from django.db import migrations

from governance import deleted_agents
from memory.writing.disowning import disown

# A private source passes its own fleets on. A shared one that everyone reads passes on none.
_TRACE = """
    WITH RECURSIVE drawn (id, fleet_id) AS (
        SELECT link.source_id, source.fleet_id
        FROM memory_link link JOIN memory_memory source ON source.id = link.target_id
        WHERE link.relation = 'derived_from'
          AND source.visibility = 'scope_team' AND source.fleet_id IS NOT NULL
        UNION
        SELECT link.source_id, drawn.fleet_id
        FROM drawn
        JOIN memory_memory source ON source.id = drawn.id AND source.visibility = 'scope_agent'
        JOIN memory_link link ON link.target_id = drawn.id AND link.relation = 'derived_from'
    )
    UPDATE memory_memory SET source_fleets = traced.fleets
    FROM (
        SELECT id, array_agg(fleet_id ORDER BY fleet_id COLLATE "C") fleets FROM drawn GROUP BY id
    ) traced
    WHERE traced.id = coalesce(parent_id, memory_memory.id)
"""


def _disown_the_deleted(apps: Any, schema_editor: Any) -> None:
    """A name that is in use again stays whole with its holder, whose own work is mixed in."""
    deletions = apps.get_model("audit", "Entry").objects.filter(
        action="delete", resource_type="agent"
    )
    living = apps.get_model("governance", "Agent").objects.values("agent_id")
    for name in set(
        deletions.exclude(resource_id__in=living).values_list("resource_id", flat=True)
    ):
        disown(name)
        deleted_agents.rename(apps.get_models(), name)


class Migration(migrations.Migration):
    # Each step can be repeated, and no batch keeps its rows locked for the next.
    atomic = False

    dependencies = [
        ("audit", "0002_append_only"),
        ("governance", "0001_initial"),
        ("memory", "0003_source_fleets"),
        ("skills", "0001_initial"),
    ]

    operations = [
        migrations.RunSQL(_TRACE, migrations.RunSQL.noop, elidable=True),
        migrations.RunPython(
            _disown_the_deleted, migrations.RunPython.noop, atomic=True, elidable=True
        ),
    ]
