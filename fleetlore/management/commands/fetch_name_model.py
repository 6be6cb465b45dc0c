from typing import Any

from django.core.management import BaseCommand, CommandError
from tqdm import tqdm

from inference import names
from inference.errors import ModelUnavailable
from inference.names import download


class Command(BaseCommand):
    help = "Fetches the English model for redacting names and places, from the Hugging Face hub."

    def handle(self, *args: Any, **options: Any) -> None:
        if not names.is_installed():
            self.stdout.write(f"Fetching the model for names and places ({download.MEGABYTES} MB).")
            try:
                self._fetch()
            except ModelUnavailable as error:
                raise CommandError(f"{error} {error.fix}") from None
            except OSError as error:
                raise CommandError(f"Cannot save the model: {error}") from None
        self.stdout.write(f"The model for names and places is in {names.model_folder()}.")

    def _fetch(self) -> None:
        with tqdm(unit="B", unit_scale=True, disable=None, leave=False) as bar:

            def show(received: int, size: int) -> None:
                bar.total = size
                bar.update(received - bar.n)

            download.fetch(names.model_folder(), show)
