import tempfile
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand

from fleetlore.embedded.child import Child, python_module
from inference import names

PACKAGE = "spacy-model-en_core_web_sm 3.8.*"


class Command(BaseCommand):
    help = "Fetches spaCy's English model from conda-forge, for redacting names and places."

    def handle(self, *args: Any, **options: Any) -> None:
        target = Path(settings.NAME_MODEL_DIR)
        if not names.is_installed():
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent) as unpacked:
                download = python_module(
                    "fleetlore.embedded.download", "--unpack", unpacked, PACKAGE
                )
                Child("Fetching the model", download).run()
                (config,) = Path(unpacked).rglob("config.cfg")
                config.parent.rename(target)
        self.stdout.write(f"The model for names and places is in {target}.")
