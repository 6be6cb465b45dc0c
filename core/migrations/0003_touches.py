import uuid

import django.db.models.functions.datetime
from django.db import migrations, models

# Beyond that many rows, a copy is sooner made anew than mended.
FUNCTION = """
    CREATE FUNCTION public.core_note_touch() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE ids bytea;
    BEGIN
        IF TG_OP <> 'TRUNCATE' THEN
            IF TG_ARGV[1] = 'id' THEN
                SELECT string_agg(uuid_send(id), '') INTO ids
                FROM (SELECT id FROM changed LIMIT 50000) few;
            ELSE
                SELECT string_agg(uuid_send(memory_id), '') INTO ids
                FROM (SELECT memory_id FROM changed LIMIT 50000) few;
            END IF;
            IF ids IS NULL THEN RETURN NULL; END IF;
        END IF;
        INSERT INTO public.core_touch (xid, schema, kind, ids) VALUES (
            pg_current_xact_id()::text::bigint, TG_TABLE_SCHEMA, TG_ARGV[0],
            CASE WHEN length(ids) < 16 * 50000 THEN ids END
        );
        RETURN NULL;
    END $$
"""


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0002_job_stuck_on"),
    ]

    operations = [
        migrations.CreateModel(
            name="Touch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "xid",
                    models.BigIntegerField(
                        db_index=True, help_text="PostgreSQL's number of the transaction."
                    ),
                ),
                ("schema", models.CharField()),
                ("kind", models.CharField()),
                (
                    "ids",
                    models.BinaryField(
                        help_text="UUIDs end to end. Null if any row may differ.", null=True
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TouchHorizon",
            fields=[
                ("id", models.BooleanField(default=True, primary_key=True, serialize=False)),
                ("era", models.UUIDField(default=uuid.uuid4)),
                (
                    "xid",
                    models.BigIntegerField(
                        default=0, help_text="Earlier touches have been deleted."
                    ),
                ),
                ("next_xid", models.BigIntegerField(default=0)),
                (
                    "moved_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
            ],
        ),
        migrations.RunSQL(
            ["ALTER TABLE core_touch SET UNLOGGED", "ALTER TABLE core_touchhorizon SET UNLOGGED"],
            migrations.RunSQL.noop,
        ),
        migrations.RunSQL([FUNCTION], "DROP FUNCTION public.core_note_touch CASCADE"),
    ]
