from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import BaseCommand, CommandError, CommandParser, call_command
from django.db import transaction
from django_tenants.utils import tenant_context

from core.actor import Actor, Credential
from fleetlore.management.commands.migrate_all import SOME_BEHIND
from governance import name_model
from inference import configured, names
from inference.errors import ModelUnavailable
from lifecycle.erasure import registry
from lifecycle.erasure.replay import catch_up, destroy_erased_keys, lacking
from lifecycle.erasure.tenant_drop import drop
from memory.indexing import choice, spaces, switching
from tenants.keys import replace_operator_key
from tenants.models import ApiKey, KeyKind, Tenant
from tenants.people.invitations import link_for_operator
from tenants.people.models import Person
from tenants.services import create_tenant

FIRST_TENANT = "default"


class Command(BaseCommand):
    help = "Migrates every schema, fetches the models and, the first time, prints the first keys."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--url", default="", help="Where the server will listen.")
        parser.add_argument("--processes", type=int, help="Tenants migrated at once.")
        parser.add_argument("--strict", action="store_true", help="Fail if one stays behind.")

    def handle(self, *args: Any, url: str, processes: int | None, strict: bool, **_: Any) -> None:
        try:
            call_command("migrate_all", processes=processes)
        except CommandError as error:
            if error.returncode != SOME_BEHIND:
                raise
            self._prepare(settings.PUBLIC_URL or url)
            if strict:
                raise
            self.stderr.write(str(error))
        else:
            self._prepare(settings.PUBLIC_URL or url)

    def _prepare(self, url: str) -> None:
        try:
            embedder, reranker = configured.embedder(), configured.reranker()
            configured.llm_tiers()
        except ImproperlyConfigured as error:
            raise CommandError(str(error)) from None
        with self._warning("Until it is back, search matches keywords only."):
            if other := switching.follow_settings(embedder):
                self.stderr.write(
                    f"The settings ask for {embedder}, but the stored vectors are from "
                    f"{spaces.embedder_of(other)}, which stays in use.\n{spaces.REEMBED}"
                )
        with self._warning("Until it is here, the tenants that chose it match keywords only."):
            if choice.tenants_wanting_multilingual() and (row := choice.multilingual_space()):
                spaces.embedder_of(row).fetch()
        with self._warning("Until the next start, relevance is less well calibrated."):
            spaces.complete_surveys()
        with self._warning("Search goes without it."):
            if reranker is not None:
                reranker.fetch()
        with self._warning("Until it is here, rules alone find contradictions."):
            if entailment := configured.entailment():
                entailment.fetch()
        if not names.is_installed() and name_model.is_needed_by_a_tenant():
            try:
                call_command("fetch_name_model")
            except CommandError as error:
                self.stderr.write(f"{error}\nUntil it is here, tenants that mask names get 503.")

        self._apply_erasures()

        # Printed before the commit: a key that was never shown must not be the only one.
        with transaction.atomic():
            keys = {}
            operator_keys = ApiKey.objects.filter(kind=KeyKind.OPERATOR, revoked_at=None)
            if not settings.ADMIN_API_KEY and not operator_keys.exists():
                keys["Operator key"] = replace_operator_key()
            if not Tenant.objects.exists():
                issued = create_tenant(actor=Actor(Credential.SYSTEM), tenant_id=FIRST_TENANT)
                keys[f'Key of tenant "{FIRST_TENANT}"'] = issued.raw
            # At every start until it has been used, since only its digest is kept.
            if not Person.objects.filter(is_operator=True).exists():
                keys["Console, first sign-in"] = url + link_for_operator()
            if keys:
                self._welcome(url, keys)

    def _apply_erasures(self) -> None:
        """However the database was restored, nothing erased is served from it."""
        registry.ensure()
        for tenant in Tenant.objects.all():
            if registry.is_dropped(tenant.schema_name):
                drop(tenant)
                self.stderr.write(f"Dropped tenant {tenant} again, which had been deleted.")
                continue
            try:
                with tenant_context(tenant):
                    destroy_erased_keys()
                    applied = catch_up(Actor(Credential.SYSTEM, tenant.slug)) if lacking() else 0
            except registry.Damaged as error:
                raise CommandError(error.message) from None
            if applied:
                self.stderr.write(f"Applied {applied} erasures that tenant {tenant} lacked.")

    @contextmanager
    def _warning(self, consequence: str) -> Iterator[None]:
        try:
            yield
        except ModelUnavailable as error:
            self.stderr.write(f"{error} {error.fix}\n{consequence}")

    def _welcome(self, url: str, keys: dict[str, str]) -> None:
        rows = {"API": f"{url}/api/v1", "API docs": f"{url}/api/v1/docs"}
        if settings.ADMIN_API_KEY:
            rows["Operator key"] = "the one in ADMIN_API_KEY"
        rows |= keys
        self.stdout.write("\nWelcome to Fleetlore. Keys and links are shown only once.\n\n")
        for name, value in rows.items():
            self.stdout.write(f"  {name:<25}{value}")
        self.stdout.write("\n")
        self.stdout.flush()
