from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from tenants.people.invitations import link_for_operator


class Command(BaseCommand):
    help = "Prints a one-time link that makes whoever opens it an operator of the console."

    def handle(self, *args: Any, **options: Any) -> None:
        served = settings.ADDRESS_FILE
        url = served.read_text() if served.exists() else "http://127.0.0.1:8000"
        self.stdout.write((settings.PUBLIC_URL or url) + link_for_operator())
