import itertools
from collections.abc import Iterator

from django.http import StreamingHttpResponse
from django_tenants.utils import tenant_context

from core.tenancy import current_tenant

_LINES_A_PIECE = 500


def download(lines: Iterator[str], *, filename: str, content_type: str) -> StreamingHttpResponse:
    """Streams lines that are read from the current tenant after the request has left it."""
    tenant = current_tenant()

    def next_piece() -> str:
        with tenant_context(tenant):
            return "".join(itertools.islice(lines, _LINES_A_PIECE))

    disposition = {"Content-Disposition": f'attachment; filename="{filename}"'}
    return StreamingHttpResponse(iter(next_piece, ""), content_type, headers=disposition)
