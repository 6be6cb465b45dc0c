"""One real PostgreSQL and two real tenants per run. Tests commit, and are cleaned up after."""

import functools
import gc
import shutil
from contextlib import closing, contextmanager
from ipaddress import ip_network

import httpx
import pytest
from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.utils import timezone
from django_tenants.utils import tenant_context

from core import jobs
from core.batching import flush_all
from core.jobs import run_due_jobs
from core.models import Job
from fleetlore.embedded.folder import DATABASE_NAME
from fleetlore.embedded.services import running
from inference import configured, endpoints
from memory.indexing import spaces
from memory.resident.residents import residents
from tenants.models import ApiKey, MeteredDay, Plan, RateWindow, ServerEvent, SignUpTerms, Tenant
from tenants.people.models import Cached, Invitation, Letter, Person
from tests.api import APPLICATION, Api, ok
from tests.provider import Provider
from tests.settings import OPERATOR_KEY, folder

# These download Node and its packages, so they run only when they are named.
collect_ignore = ["node"]

# So that no process is left alone with one of these at the end.
SLOWEST_FIRST = ["serving", "live", "console", "access", "search"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file stays in one process, and so do all that share the live server."""
    ranks = {name: rank for rank, name in enumerate(SLOWEST_FIRST)}
    items.sort(key=lambda item: ranks.get(item.path.parent.name, len(ranks)))
    for item in items:
        group = (
            "live"
            if item.path.parent.name == "live"
            else f"{item.path.parent.name}-{item.path.stem}"
        )
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_configure():
    # A worker pauses after a while. On a busy machine, a test would then go on with jobs undone.
    jobs.DRAIN_SECONDS = 600


def pytest_unconfigure():
    shutil.rmtree(folder.path, ignore_errors=True)


@pytest.fixture(scope="session", autouse=True)
def entailment_model():
    configured.entailment().fetch()


@pytest.fixture(scope="session", autouse=True)
def resident_at_once():
    """A web process loads a tenant on a thread. Here its first search does, and then uses it."""
    current = residents.current

    def loaded(**options):
        if (mirror := current(**options)) is None and woken:
            woken.clear()
            while residents.tend():
                pass
            mirror = current()
        return mirror

    woken = []
    residents.wake, residents.current = lambda: woken.append(True), loaded


@pytest.fixture(params=["resident", "cold"])
def resident_or_cold(request, settings):
    if request.param == "cold":
        settings.RESIDENT_MB = 0


@pytest.fixture(scope="session")
def tenant_keys(django_db_blocker):
    with running(folder), django_db_blocker.unblock():
        # Nothing that shares this database pulls the plug, so commits need not wait for the disk.
        connection.cursor().execute(f"ALTER DATABASE {DATABASE_NAME} SET synchronous_commit = off")
        connection.close()
        connection.close_pool()
        call_command("migrate_schemas", verbosity=0)
        spaces.load(spaces.default_row().id, "background")
        operator = Api(OPERATOR_KEY)
        # Or each full collection walks every imported module and every collected test.
        gc.freeze()
        yield {
            name: ok(operator.post("/admin/tenants", json={"tenant_id": name}), 201)["raw_key"]
            for name in ("acme", "globex")
        }
        flush_all()
        connection.close_pool()


@pytest.fixture
def tenants(tenant_keys):
    first_keys = list(ApiKey.objects.values_list("id", flat=True))
    yield tenant_keys
    flush_all()
    residents.forget_all()
    Job.objects.all().delete()
    ApiKey.objects.exclude(id__in=first_keys).delete()
    for extra in Tenant.objects.exclude(slug__in=tenant_keys):
        extra.delete()
    Tenant.objects.update(
        suspended_at=None, settings={}, plan=None, legal_hold=None, llm_providers={}
    )
    Tenant.objects.update(delete_after=None)
    endpoints._resting.clear()
    for model in (
        SignUpTerms,
        ServerEvent,
        Letter,
        Plan,
        MeteredDay,
        RateWindow,
        Person,
        Invitation,
        Cached,
    ):
        model.objects.all().delete()
    empty_tenants(tenant_keys)


def empty_tenants(slugs):
    for file in [*settings.CHECKPOINT_DIR.iterdir(), *settings.ERASURES_DIR.glob("tenant_*")]:
        file.unlink()
    for keys in settings.VAULT_DIR.iterdir():
        shutil.rmtree(keys)
    for slug in slugs:
        with inside(slug), connection.cursor() as cursor:
            empty_tenant(cursor)


def tenant_tables():
    configs = [apps.get_app_config(label) for label in settings.TENANT_APPS]
    models = (model for config in configs for model in config.get_models(include_auto_created=True))
    return [model._meta.db_table for model in models]


def empty_tenant(cursor):
    # Far quicker than TRUNCATE on small tables. The role turns off constraints and triggers.
    deletes = "".join(f"DELETE FROM {table};" for table in tenant_tables())
    cursor.execute(f"SET LOCAL session_replication_role = replica; {deletes}")
    cursor.execute("SELECT pg_relation_size('memory_embedding') > 100000")
    if cursor.fetchone()[0]:
        cursor.execute("TRUNCATE memory_embedding, memory_posting, memory_termcount")


@contextmanager
def inside(slug="acme"):
    """For looking at a tenant's rows directly. A request in between leaves the tenant."""
    with tenant_context(Tenant.objects.get(slug=slug)):
        yield


def sweep():
    """Runs every waiting job now, however far off it was due."""
    Job.objects.update(run_after=timezone.now())
    run_due_jobs()


def everything_stored(slug="acme"):
    """Every row that the tenant has, in its own schema or the shared one, as text."""
    flush_all()
    with inside(slug), connection.cursor() as cursor:
        rows = []
        own = f"WHERE tenant_id = {connection.tenant.pk}"
        tables = dict.fromkeys(tenant_tables(), "") | {"core_job": own, "tenants_apikey": own}
        for table, where in tables.items():
            cursor.execute(f"SELECT t::text FROM {table} t {where} ORDER BY 1")
            rows += [row for (row,) in cursor.fetchall()]
    return "\n".join(rows)


@pytest.fixture
def operator(tenants):
    return Api(OPERATOR_KEY)


@pytest.fixture
def acme(tenants):
    """The tenant's own key."""
    return Api(tenants["acme"])


@pytest.fixture
def globex(tenants):
    return Api(tenants["globex"])


@pytest.fixture
def alice(acme):
    return acme.provision("alice", fleet="ops")


@pytest.fixture
def bob(acme):
    """Alice's teammate."""
    return acme.provision("bob", fleet="ops")


@pytest.fixture
def carol(acme):
    """In Alice's tenant, but another fleet."""
    return acme.provision("carol", fleet="sales")


@pytest.fixture
def outsider(globex):
    """In another tenant, with Alice's name and fleet and the highest trust."""
    return globex.provision("alice", fleet="ops", trust=3)


@pytest.fixture
def embedder_switch(tenants, tmp_path):
    """With False, points the server at a folder with no model. With True, brings the model back."""
    space = spaces.load(spaces.default_row().id, "background")
    real, absent = space.embedder, space.embedder.model_copy(update={"model": str(tmp_path)})
    yield lambda is_on: setattr(space, "embedder", real if is_on else absent)
    space.embedder = real


@pytest.fixture
def embedder_down(embedder_switch):
    """Call it to bring the model back."""
    embedder_switch(False)
    return lambda: embedder_switch(True)


@pytest.fixture
def provider():
    with closing(Provider()) as provider:
        yield provider


@pytest.fixture
def llm(provider, settings):
    """The provider, as the server's LLM."""
    settings.MODELS = {"LLM_BASE_URL": provider.url, "LLM_MODEL": "small", "LLM_API_KEY": "k-fast"}
    return provider


@pytest.fixture
def loopback_allowed(settings):
    settings.ALLOWED_PRIVATE_NETWORKS = [ip_network("127.0.0.1")]


@pytest.fixture
def here(monkeypatch, tmp_path):
    """An empty working folder, for commands whose requests go to Django in this process."""
    client = functools.partial(httpx.Client, transport=httpx.WSGITransport(APPLICATION))
    monkeypatch.setattr(httpx, "Client", client)
    monkeypatch.chdir(tmp_path)
    return tmp_path
