import pytest
from django.core.management import call_command

from inference.embedding.local import LocalEmbedder
from memory.indexing import spaces, switching
from tenants.models import Tenant
from tests.conftest import empty_tenants

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@pytest.fixture
def reembed(tenants, settings, monkeypatch):
    """Runs the command with these settings. The default embedder is back after the test."""
    monkeypatch.setattr(switching, "sleep", lambda seconds: None)

    def reembed(**variables):
        settings.MODELS = variables
        call_command("reembed")

    yield reembed
    empty_tenants(tenants)
    Tenant.objects.update(settings={})
    default = switching.space_for(LocalEmbedder())
    switching.switch_to(default, lambda _: None)
    switching.drop_all_but(default)
    spaces.loaded.clear()


@pytest.fixture
def remote(provider):
    return {
        "EMBEDDING_PROVIDER": "openai",
        "OPENAI_EMBEDDING_BASE_URL": provider.url,
        "OPENAI_EMBEDDING_MODEL": "far-away",
        "OPENAI_API_KEY": "k-embedding",
        "EMBEDDING_MAX_TOKENS": "480",
    }
