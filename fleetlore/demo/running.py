"""`fleetlore demo`: a server on a folder that is thrown away, with a fleet that uses its API."""

import os
import secrets
import tempfile
import threading
from pathlib import Path

from fleetlore.demo.fleet import Fleet
from fleetlore.embedded import supervisor
from fleetlore.embedded.address import Address
from fleetlore.embedded.folder import DataFolder

# It must never fill a real database, or spend at a real provider.
_NOT_INHERITED = (
    "DATABASE_URL",
    "CELERY_BROKER_URL",
    "FLEETLORE_PUBLIC_URL",
    "FLEETLORE_SMTP_URL",
    "EMBEDDING_",
    "OPENAI_",
    "RERANK_",
    "LLM_",
)


def run_demo(address: Address) -> None:
    for name in [name for name in os.environ if name.startswith(_NOT_INHERITED)]:
        del os.environ[name]
    operator_key = os.environ["ADMIN_API_KEY"] = secrets.token_hex()

    def set_the_fleet_to_work() -> None:
        print("Making the demo fleet ...", flush=True)
        fleet = Fleet(address.url, operator_key)
        fleet.build()
        threading.Thread(target=fleet.keep_working, daemon=True).start()
        print("Open the console's link above, and choose any address and password.", flush=True)

    with tempfile.TemporaryDirectory(prefix="fleetlore-demo-") as folder:
        supervisor.serve(
            DataFolder(Path(folder)), address, workers=1, before_ready=set_the_fleet_to_work
        )
