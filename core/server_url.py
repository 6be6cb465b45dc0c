from django.conf import settings


def server_url() -> str:
    """For a link that is made outside a request: the public URL, or where the server listens."""
    served = settings.ADDRESS_FILE
    return str(
        settings.PUBLIC_URL or (served.read_text() if served.exists() else "http://127.0.0.1:8000")
    )
