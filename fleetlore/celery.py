import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "fleetlore.settings")

app = Celery("fleetlore")
app.config_from_object("django.conf:settings", namespace="CELERY")
# "Current" is per thread; the web server's threads fall back to the default.
app.set_default()
