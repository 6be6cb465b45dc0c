"""Proof of an erasure, which anyone can check with the server's public key."""

import base64
import json
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.utils.crypto import salted_hmac

from core.schema import Output
from core.tenancy import current_tenant
from memory.models import Erasure


class ErasureReceipt(Output):
    erasure_id: str
    tenant_id: str
    requested_at: str
    completed_at: str
    selected_by: list[str]
    counts: dict[str, int]
    algorithm: str
    public_key: str
    signature: str
    """Of all other fields as JSON, with sorted keys and no spaces. Both are in base64."""


def _private_key() -> Ed25519PrivateKey:
    seed = salted_hmac("erasure receipts", "", algorithm="sha256").digest()
    return Ed25519PrivateKey.from_private_bytes(seed)


def public_key() -> str:
    return base64.b64encode(_private_key().public_key().public_bytes_raw()).decode()


def receipt_for(erasure: Erasure) -> dict[str, Any]:
    fields = {
        "erasure_id": str(erasure.id),
        "tenant_id": current_tenant().slug,
        "requested_at": erasure.requested_at.isoformat(),
        "completed_at": erasure.completed_at and erasure.completed_at.isoformat(),
        "selected_by": erasure.selected_by,
        "counts": erasure.counts,
        "algorithm": "Ed25519",
        "public_key": public_key(),
    }
    signed = json.dumps(fields, sort_keys=True, separators=(",", ":")).encode()
    return fields | {"signature": base64.b64encode(_private_key().sign(signed)).decode()}
