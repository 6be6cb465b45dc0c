"""A real SMTP server on loopback, and what it has received."""

import re
import socket
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from django.utils import timezone

from core.jobs import run_due_jobs
from tenants.people.models import Letter

SITE = "http://testserver.test"


class Mailbox:
    def __init__(self):
        self.received, self.refused, self._server = [], set(), None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]

    def start(self, **options):
        self._server = Controller(self, hostname="127.0.0.1", port=self.port, **options)
        self._server.start()

    def stop(self):
        self._server.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refused:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.received.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def new(self):
        """What the worker sends now, however long it was to wait."""
        run_due_jobs()
        Letter.objects.update(send_after=timezone.now())
        run_due_jobs()
        letters, self.received = self.received, []
        return letters

    def link(self, to, to_page):
        (letter,) = [each for each in self.new() if f"/console/{to_page}/" in each.get_content()]
        assert letter["To"] == to
        return next(link for link in links_in(letter) if f"/console/{to_page}/" in link)


def links_in(letter):
    return re.findall(r"http\S+", letter.get_content())
