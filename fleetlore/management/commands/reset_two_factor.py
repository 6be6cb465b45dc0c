from typing import Any

from allauth.mfa.models import Authenticator
from django.core.management import BaseCommand, CommandError, CommandParser


class Command(BaseCommand):
    help = "Turns off two-factor sign-in for someone who has lost both their app and their codes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("address")

    def handle(self, *args: Any, address: str, **options: Any) -> None:
        if not Authenticator.objects.filter(user__email=address.lower()).delete()[0]:
            raise CommandError("Nobody with this address has two-factor sign-in.")
        self.stdout.write("They now sign in with their password alone.")
