from django.apps import AppConfig


class WebhooksConfig(AppConfig):
    name = "webhooks"

    def ready(self) -> None:
        from audit.services import LISTENERS
        from webhooks import outbox

        LISTENERS.append(outbox.hear)
