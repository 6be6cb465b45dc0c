from django.db import migrations

TABLES = {
    "memory_memory": "'passage', 'id'",
    "memory_embedding": "'passage', 'memory_id'",
    "memory_usage": "'use', 'memory_id'",
}
EVENTS = {
    "insert": "REFERENCING NEW TABLE AS changed",
    "update": "REFERENCING NEW TABLE AS changed",
    "delete": "REFERENCING OLD TABLE AS changed",
    "truncate": "",
}
# ALWAYS, so that they also fire for what logical replication applies.
FORWARDS = [
    f"""
    CREATE OR REPLACE TRIGGER touch_on_{event} AFTER {event} ON {table} {rows}
    FOR EACH STATEMENT EXECUTE FUNCTION public.core_note_touch({arguments});
    ALTER TABLE {table} ENABLE ALWAYS TRIGGER touch_on_{event};
    """
    for table, arguments in TABLES.items()
    for event, rows in EVENTS.items()
]
BACKWARDS = [f"DROP TRIGGER touch_on_{event} ON {table}" for table in TABLES for event in EVENTS]


class Migration(migrations.Migration):
    dependencies = [("core", "0003_touches"), ("memory", "0014_briefings")]

    operations = [migrations.RunSQL([*FORWARDS], [*BACKWARDS])]
