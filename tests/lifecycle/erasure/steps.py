from django.db import connection

from core.batching import flush_all
from tests.api import ok
from tests.conftest import sweep


def preview(api, **selector):
    return ok(api.post("/erasures/preview", json={"selector": selector}))


def suppress(api, leave_out=None, **selector):
    body = {"selector": selector, "digest": preview(api, **selector)["digest"]}
    body["leave_out"] = leave_out or {}
    return ok(api.post("/erasures", json=body), 202)


def finish(api, erasure):
    for _ in range(2):
        sweep()
    done = ok(api.get(f"/erasures/{erasure['id']}"))
    assert done["status"] == "complete"
    return done


def erase(api, **selector):
    return finish(api, suppress(api, **selector))


def tables_holding(text):
    """It asks PostgreSQL for the tables, in every schema, so that later ones are covered."""
    flush_all()
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT format('%I.%I', schemaname, tablename), tablename FROM pg_tables"
            " WHERE schemaname NOT IN ('pg_catalog', 'information_schema')"
        )
        looks = [
            f"SELECT '{name}' FROM {table} t WHERE t::text ILIKE %(text)s"
            for table, name in cursor.fetchall()
        ]
        cursor.execute(" UNION ".join(looks), {"text": f"%{text}%"})
        return {name for (name,) in cursor.fetchall()}
