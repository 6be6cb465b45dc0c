"""Mail is saved with its cause and sent by the worker, so no request waits for a mail server."""

import logging
import smtplib
import time
from contextlib import suppress
from datetime import timedelta
from email.utils import parseaddr
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend
from django.db import transaction
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from core.actor import Actor
from core.encryption import decrypt, encrypt
from core.jobs import wake_worker
from tenants import server_log
from tenants.models import Act
from tenants.people.models import Letter

logger = logging.getLogger(__name__)

_TURN_SECONDS = 5
_AFTER_AN_OUTAGE, _AFTER_A_REFUSAL = timedelta(minutes=1), timedelta(minutes=15)
_REFUSED_FOR = timedelta(days=7)


def is_on() -> bool:
    return bool(settings.SMTP)


def post(to: str, template: str, **context: Any) -> None:
    """The template's first line is the subject. It has `site` for links, and never a request."""
    text = render_to_string(f"mail/{template}.txt", context | {"site": settings.PUBLIC_URL})
    subject, _, body = text.strip().partition("\n")
    Letter.objects.create(to=to, subject=subject, body=encrypt(body.strip() + "\n"))
    transaction.on_commit(wake_worker)


def unsent(*, actor: Actor) -> QuerySet[Letter]:
    actor.require_operator()
    return Letter.objects.order_by("created_at")


def send_due() -> None:
    if not is_on():
        return
    server = EmailBackend(**settings.SMTP)
    deadline = time.monotonic() + _TURN_SECONDS
    try:
        while time.monotonic() < deadline and _send_next(server):
            pass
    finally:
        with suppress(OSError):
            server.close()


@transaction.atomic
def _send_next(server: EmailBackend) -> bool:
    """Under the row's lock: no two workers send one letter, and one that dies loses none."""
    due = Letter.objects.filter(send_after__lte=timezone.now()).select_for_update(skip_locked=True)
    if (letter := due.order_by("send_after").first()) is None:
        return False
    if not (body := decrypt(letter.body)):
        _give_up(letter, "The server's secret key has changed.")
        return True
    try:
        server.open()
        refusal = _hand_over(server, _message(letter, body))
    except (OSError, UnicodeError) as error:
        logger.warning("Mail waits for the mail server: %s", type(error).__name__)
        _put_off(list(due.exclude(id=letter.id)), error, _AFTER_AN_OUTAGE)
        # It goes last next time, in case it is what makes the mail server hang up.
        _put_off([letter], error, _AFTER_AN_OUTAGE)
        return False
    if refusal is None:
        letter.delete()
    elif timezone.now() - letter.created_at > _REFUSED_FOR:
        _give_up(letter, _reason(refusal))
    else:
        # Even a final refusal is tried again, since a relay that is set up wrongly gives those.
        _put_off([letter], refusal, _AFTER_A_REFUSAL)
    return True


def _hand_over(server: EmailBackend, message: EmailMessage) -> Exception | None:
    """Returns an error that concerns this letter, and raises one that would meet them all."""
    try:
        server.send_messages([message])
    except (smtplib.SMTPRecipientsRefused, smtplib.SMTPDataError, ValueError) as refusal:
        return refusal
    return None


def _message(letter: Letter, body: str) -> EmailMessage:
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    # The same id at each try, by which a mailbox can tell a letter that arrived twice.
    headers = {"Message-ID": f"<{letter.id}@{domain}>", "Auto-Submitted": "auto-generated"}
    return EmailMessage(letter.subject, body, to=[letter.to], headers=headers)


def _put_off(letters: list[Letter], error: Exception, rest: timedelta) -> None:
    waiting = Letter.objects.filter(id__in=[letter.id for letter in letters])
    waiting.update(send_after=timezone.now() + rest, last_error=_reason(error))


def _give_up(letter: Letter, reason: str) -> None:
    detail = f"{letter.subject}. {reason}"
    server_log.record(Act.MAIL_REFUSED, letter.to, by=server_log.HOST, detail=detail)
    letter.delete()


def _reason(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".replace("\0", "")[:300]
