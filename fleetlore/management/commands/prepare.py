from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser, call_command
from django.db import transaction

from core.actor import Actor, Credential
from inference import embedding
from tenants.keys import replace_operator_key
from tenants.models import ApiKey, KeyKind, Tenant
from tenants.services import create_tenant

FIRST_TENANT = "default"


class Command(BaseCommand):
    help = "Fetches the model, migrates every schema and, the first time, prints the first keys."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--url", default="", help="Where the server will listen.")

    def handle(self, *args: Any, url: str, **options: Any) -> None:
        try:
            embedding.download()
        except embedding.EmbedderUnavailable as error:
            self.stderr.write(f"{error}\nUntil it can be fetched, search matches keywords only.")
        call_command("migrate_schemas", verbosity=0, interactive=False)

        # Printed before the commit: a key that was never shown must not be the only one.
        with transaction.atomic():
            keys = {}
            operator_keys = ApiKey.objects.filter(kind=KeyKind.OPERATOR, revoked_at=None)
            if not settings.ADMIN_API_KEY and not operator_keys.exists():
                keys["Operator key"] = replace_operator_key()
            if not Tenant.objects.exists():
                issued = create_tenant(actor=Actor(Credential.SYSTEM), tenant_id=FIRST_TENANT)
                keys[f'Key of tenant "{FIRST_TENANT}"'] = issued.raw
            if keys:
                self._welcome(url, keys)

    def _welcome(self, url: str, keys: dict[str, str]) -> None:
        rows = {"API": f"{url}/api/v1", "Docs": f"{url}/api/v1/docs"} | keys
        self.stdout.write("\nWelcome to Fleetlore. Save these keys: they are shown only once.\n\n")
        for name, value in rows.items():
            self.stdout.write(f"  {name:<25}{value}")
        self.stdout.write("\n")
        self.stdout.flush()
