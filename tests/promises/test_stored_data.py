"""What each release stored opens whole: its database, its export and its backup."""

import gzip
import json
import shutil
import subprocess

import pytest
from django.db import connection

from core.actor import Actor, Credential
from core.jobs import run_due_jobs
from fleetlore.embedded.folder import DATABASE_USER
from fleetlore.embedded.postgres import Postgres
from lifecycle.recovery.restore import restore
from lifecycle.recovery.restore_checks import Consent
from tests.api import Api, contents, ok
from tests.knowledge.facts.steps import rulings, statuses, undo
from tests.promises.storing import ERASED, answers_of, folder_dsn
from tests.promises.surfaces import RELEASED
from tests.serving.server import Server, eventually
from tests.settings import folder

pytestmark = pytest.mark.parametrize(
    "release", sorted(RELEASED.glob("*/")), ids=lambda path: path.name
)

# These say where and when a reply was made.
CIRCUMSTANCES = {"tenant_id", "next_cursor", "scanned_at"}


def unpacked(path):
    return gzip.decompress(path.read_bytes())


def expected_of(release):
    return json.loads(unpacked(release / "expected.json.gz"))


def as_far_as(known, reply):
    """The reply without the fields that have been added since."""
    if isinstance(known, dict) and isinstance(reply, dict):
        return {n: as_far_as(known[n], reply.get(n)) for n in known.keys() - CIRCUMSTANCES}
    if isinstance(known, list) and isinstance(reply, list) and len(known) == len(reply):
        return list(map(as_far_as, known, reply))
    return reply


def with_intended_differences(known, answers):
    """A conflict on a guess has become a mark. A certain change stands as it did."""
    (conflict,) = [r for r in known["/rulings"]["items"] if r["outcome"] == "conflict"]
    earlier, later = pair = conflict["memory_id"], conflict["other_id"]
    mark, *_ = answers["/rulings"]["items"]
    assert (mark["outcome"], mark["memory_id"], mark["other_id"]) == ("suspected", *pair)
    conflict["ended_at"] = answers["/rulings"]["items"][1]["ended_at"] or "It has ended"
    known["/rulings"]["items"].insert(0, mark)

    today = {memory["id"]: memory for memory in answers["/memories?limit=200"]["items"]}
    for memory in (m for m in known["/memories?limit=200"]["items"] if m["id"] in pair):
        id = memory["id"]
        memory |= {"status": "active", "conflicts_with": [], "version": memory["version"] + 1}
        memory |= {"perhaps_replaced_by": later if id == earlier else None}
        memory["updated_at"] = today[id]["updated_at"]
        links = known[f"/memory/links?memory_id={id}"]["items"]
        links[:] = [link for link in links if link["relation"] != "contradicts"]
        versions = known[path := f"/memories/{id}/versions"]
        versions[0] = {name: was for name, was in versions[0].items() if "replaced_" not in name}
        versions.insert(0, answers[path][0] | {"status": "active"})
    return known


def assert_whole(api, release):
    expected, answers = expected_of(release), answers_of(api)
    for path, known in with_intended_differences(expected["answers"], answers).items():
        assert as_far_as(known, answers[path]) == as_far_as(known, known), path
    for query, best in expected["best_hits"].items():
        assert best in contents(api.search(query))
    # `lacks` repeats the query's own names.
    assert ERASED not in str([hit | {"lacks": []} for hit in api.search(ERASED)])
    for ruling in (each for each in rulings(api) if not each["ended_at"]):
        ok(undo(api, ruling))
        assert (
            statuses(api, *({"id": ruling[end]} for end in ("memory_id", "other_id")))
            == ["active"] * 2
        )
    assert ok(api.get("/audit-log/verify"))["valid"]


def test_the_database_is_migrated_and_served(release, tenants, tmp_path):
    name = f"release_{release.name.replace('.', '_')}"
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE DATABASE {name}")
    psql = [Postgres(folder).programs / "psql", "-v", "ON_ERROR_STOP=1", folder_dsn(folder, name)]
    subprocess.run(psql, input=unpacked(release / "database.sql.gz"), check=True)
    services = {
        "DATABASE_URL": f"postgres://{DATABASE_USER}@:5432/{folder.sockets}/{name}",
        "CELERY_BROKER_URL": f"{folder.broker_url}?virtual_host=1",
        "ENTAILMENT_MODEL": "",
    }

    with Server(shutil.copytree(release / "folder", tmp_path / "data"), services) as server:
        api = Api(expected_of(release)["key"], server.url)
        eventually(lambda: rulings(api, outcome="suspected"))
        assert_whole(api, release)
        api.provision("newcomer").write("This was written by a later version.")
        assert ok(api.get("/audit-log/verify"))["valid"]


def test_the_export_is_imported(release, acme):
    header, *records, _ = map(json.loads, unpacked(release / "export.jsonl.gz").splitlines())
    acme.configure(**header["settings"])

    for start in range(0, len(records), 100):
        reply = ok(acme.post("/import", json={"records": records[start : start + 100]}))
        assert {result["status"] for result in reply["results"]} == {"imported"}
    run_due_jobs()

    assert_whole(acme, release)


def test_the_backup_is_restored(release, tenants, settings, tmp_path):
    settings.SECRET_KEY = (release / "folder/keys/secret_key").read_text().strip()
    settings.ERASURES_DIR = shutil.copytree(release / "folder/erasures", tmp_path / "erasures")

    chosen = {"path": release / "backup.zip", "tenant_id": "default"}
    restore(actor=Actor(Credential.SYSTEM), **chosen, consent=Consent(), report=print)
    run_due_jobs()

    assert_whole(Api(expected_of(release)["key"]), release)
