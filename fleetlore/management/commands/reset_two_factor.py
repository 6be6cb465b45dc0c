from typing import Any

from allauth.mfa.models import Authenticator
from django.core.management import BaseCommand, CommandError, CommandParser

from tenants.models import Act
from tenants.people import account_events
from tenants.people.models import Person


class Command(BaseCommand):
    help = "Turns off two-factor sign-in for someone who has lost both their app and their codes."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("address")

    def handle(self, *args: Any, address: str, **options: Any) -> None:
        if not Authenticator.objects.filter(user__email=address.lower()).delete()[0]:
            raise CommandError("Nobody with this address has two-factor sign-in.")
        account_events.note(Person.objects.get(email=address.lower()), Act.TWO_FACTOR_OFF)
        self.stdout.write("They now sign in with their password alone.")
