from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from tenants.keys import replace_operator_key


class Command(BaseCommand):
    help = "Revokes the operator's key and prints a new one."

    def handle(self, *args: Any, **options: Any) -> None:
        if settings.ADMIN_API_KEY:
            raise CommandError(
                "ADMIN_API_KEY is set. If the server has it too, that is the operator's key: "
                "change it there. Otherwise unset it, and run this again."
            )
        self.stdout.write(replace_operator_key())
