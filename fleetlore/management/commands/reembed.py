from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management import BaseCommand, CommandError, call_command
from tqdm import tqdm

from core.errors import FleetloreError
from inference import configured
from inference.errors import ModelUnavailable
from memory.indexing import switching


class Command(BaseCommand):
    help = "Moves the tenants to the embedder that the settings name, while the server runs on."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        call_command("migrate_schemas", verbosity=0, interactive=False)
        try:
            with switching.alone():
                target = switching.space_for(configured.embedder())
                self.stdout.write(f"To {target.embedder}, {target.survey.dimensions} dimensions.")
                with tqdm(total=switching.passages_left(target), unit=" passages") as bar:
                    switching.switch_to(target, bar.update)
                self.stdout.write("Switched. Removing the old vectors ...")
                switching.drop_all_but(target)
                if left := switching.passages_left(target):
                    self.stdout.write(
                        f"Passages with no vector yet: {left:,}. They are found by their words. "
                        "A tenant's GET /jobs names those that the embedder goes on refusing."
                    )
        except ModelUnavailable as error:
            again = "Search works as before. The same command goes on from where it stopped."
            raise CommandError(f"{error} {error.fix}\n{again}") from None
        except (FleetloreError, ImproperlyConfigured) as error:
            raise CommandError(str(error)) from None
        self.stdout.write("Done. Give the server the same settings before it next starts.")
