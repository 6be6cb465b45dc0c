from typing import Any

from django.core.management import BaseCommand, CommandError

from fleetlore.doctor import examine


class Command(BaseCommand):
    help = "Tries each configured model, and says how to fix those that fail."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        faults = 0
        for finding in examine():
            mark = self.style.SUCCESS("ok  ") if finding.is_sound else self.style.ERROR("FAIL")
            self.stdout.write(f"{mark} {finding.subject}: {finding.message}")
            if finding.fix:
                self.stdout.write(f"     {finding.fix}")
            faults += not finding.is_sound
        if faults:
            raise CommandError(f"{faults} to fix.")
