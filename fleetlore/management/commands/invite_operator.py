from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from tenants.people.invitations import link_for_operator


class Command(BaseCommand):
    help = "Prints a one-time link that makes whoever opens it an operator of the console."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write((settings.PUBLIC_URL or "http://127.0.0.1:8000") + link_for_operator())
