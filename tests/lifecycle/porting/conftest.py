import functools

import httpx2
import pytest

from tests.api import APPLICATION


@pytest.fixture
def here(monkeypatch, tmp_path):
    """An empty working folder, for commands whose requests go to Django in this process."""
    client = functools.partial(httpx2.Client, transport=httpx2.WSGITransport(APPLICATION))
    monkeypatch.setattr(httpx2, "Client", client)
    monkeypatch.chdir(tmp_path)
    return tmp_path
