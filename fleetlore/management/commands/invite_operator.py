from typing import Any

from django.core.management import BaseCommand

from core.server_url import server_url
from tenants.people.invitations import link_for_operator


class Command(BaseCommand):
    help = "Prints a one-time link that makes whoever opens it an operator of the console."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(server_url() + link_for_operator())
