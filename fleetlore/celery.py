import os

from celery import Celery
from celery.signals import setup_logging, worker_process_init

from core import watchdog

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "fleetlore.settings")
# Django's checks import every view, which a worker has no other use for.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("fleetlore")
app.config_from_object("django.conf:settings", namespace="CELERY")
# "Current" is per thread; the web server's threads fall back to the default.
app.set_default()


@worker_process_init.connect
def _give_way_to_requests(**_: object) -> None:
    os.nice(10)


@worker_process_init.connect
def _end_if_stuck(**_: object) -> None:
    watchdog.start()


@setup_logging.connect
def _keep_djangos_logging(**_: object) -> None:
    """Celery sets up none of its own when anything listens to this."""
