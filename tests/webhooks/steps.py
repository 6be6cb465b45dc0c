from core.encryption import encrypt
from tests.api import ok
from tests.conftest import inside
from webhooks.models import Webhook


def stored_webhook(admin):
    """Past the route, which would look a name up. Having no secret, it is never called."""
    with inside():
        webhook, _ = Webhook.objects.get_or_create(
            is_for_skills=True,
            defaults={"sealed_url": encrypt("https://hook.invalid"), "events": []},
        )
    delivery = ok(admin.post(f"/webhooks/{webhook.id}/test"), 202)
    return {"webhook_id": str(webhook.id), "delivery_id": delivery["id"]}
