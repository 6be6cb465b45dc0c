from contextlib import contextmanager

from django.db import connection

from core.jobs import MAX_ATTEMPTS
from tests.api import ok
from tests.conftest import inside, sweep


@contextmanager
def refusing(table, condition, on="INSERT OR UPDATE", state="P0001"):
    """PostgreSQL raises an error that nothing expects, for these rows only."""
    with inside(), connection.cursor() as cursor:
        cursor.execute(f"""
            CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN RAISE 'zircon' USING ERRCODE = '{state}'; END $$;
            CREATE TRIGGER refuse BEFORE {on} ON {table}
            FOR EACH ROW WHEN ({condition}) EXECUTE FUNCTION refuse()
        """)
    try:
        yield
    finally:
        with inside(), connection.cursor() as cursor:
            cursor.execute("DROP FUNCTION refuse CASCADE")


def use_up_attempts():
    for _ in range(MAX_ATTEMPTS + 1):
        sweep()


def failed(api):
    """What each failed job names. No other may be in trouble, and none may quote a text."""
    reply = api.get("/jobs")
    assert "zircon" not in reply.text
    troubled = [kind for kind in ok(reply) if kind["error"]]
    named = [sorted(job["ids"]) for kind in troubled for job in kind["stuck"] if job["failed"]]
    assert sum(kind["failed"] + kind["waiting"] for kind in troubled) == len(named)
    return sorted(named)


def retry(api):
    ok(api.post("/jobs/retry"))
    sweep()
    assert failed(api) == []
