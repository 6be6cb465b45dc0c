from django.apps import AppConfig


class PeopleConfig(AppConfig):
    name = "tenants.people"

    def ready(self) -> None:
        from core.jobs import CHORES
        from tenants.people import account_events, outbox

        account_events.listen()
        CHORES.append(outbox.send_due)
