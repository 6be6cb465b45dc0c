import socket

import pytest
from hypothesis.internal.conjecture import providers


@pytest.fixture(autouse=True)
def same_examples_every_time(monkeypatch):
    """Hypothesis borrows literals from whichever modules earlier tests happen to have loaded."""
    monkeypatch.setattr(providers, "_get_local_constants", lambda: providers._local_constants)


@pytest.fixture
def no_network(tenants, monkeypatch):
    """Generated URLs must lead nowhere. The database and the broker are on Unix sockets."""
    connect = socket.socket.connect

    def refuse_name(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "No name resolves in this test.")

    def connect_locally(self, address):
        if self.family != socket.AF_UNIX:
            raise ConnectionRefusedError("Nothing can be reached in this test.")
        connect(self, address)

    # For the process that a job starts, to fetch the model for names.
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr(socket, "getaddrinfo", refuse_name)
    monkeypatch.setattr(socket.socket, "connect", connect_locally)
