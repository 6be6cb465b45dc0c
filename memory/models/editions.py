"""The versions of an ingested file. Its passages are memories."""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import HashIndex
from django.db import models
from django.utils import timezone

from core.declarations import Declaration
from core.ids import new_id
from governance.models import Visibility


class Edition(models.Model):
    """A source is all passages with one `source_uri` and the same readers. This is one version."""

    id = models.UUIDField(primary_key=True, default=new_id)
    source_uri = models.CharField()
    agent_id = models.CharField()
    fleet_id = models.CharField(null=True)
    user_key = models.UUIDField(null=True, default=None, db_default=None)
    visibility = models.CharField(choices=Visibility)
    run_id = models.CharField()
    change_id = models.UUIDField()
    doc_hash = models.CharField()
    fingerprint = models.CharField(null=True, help_text="Of its file, if all of that was stored.")
    passages = ArrayField(models.UUIDField())
    added = models.PositiveIntegerField()
    outdated = models.PositiveIntegerField()
    created_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, help_text="When it was undone or removed.")

    corrected = False
    """The access rule asks this of whatever is edited."""

    declared = Declaration(
        texts=("source_uri",),
        labels=("run_id",),
        agents=("agent_id",),
        plain=("fleet_id", "doc_hash", "fingerprint"),
        erased_by={name: name for name in ("agent_id", "source_uri", "run_id")},
        record="edition",
        thing="edition",
        ends_with="ended_at",
        counted_as={"erasure": "source_versions"},
    )

    class Meta:
        indexes = [HashIndex(fields=["source_uri"], name="edition_by_uri")]

    def __str__(self) -> str:
        return self.source_uri


class Manifest(models.Model):
    """Which passages a previewed file has, so that a commit of some outdates none of the others."""

    id = models.UUIDField(primary_key=True)
    passages = models.JSONField(help_text="Keyed digests: of each, and of its masked values.")
    file_digest = models.CharField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    declared = Declaration(
        plain=("passages", "file_digest"), left_out="It lasts for a day, and holds only digests."
    )

    def __str__(self) -> str:
        return str(self.id)
