from typing import Annotated

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from pydantic import Field
from rest_framework.views import APIView

from core.actor import Actor
from core.api.endpoint import endpoint
from core.api.json import Parser, UploadParser
from core.errors import NotFound
from core.paging import Offset, page
from core.schema import Name
from fleetlore_common.skills.archive import to_zip
from governance.identity import act_as
from governance.models import Visibility
from knowledge.sources.api import File
from memory.api.writes import Authored
from memory.documents.schemas import Document, Limit
from memory.parameters import Acting
from skills import selectors
from skills.importing import import_zip
from skills.models import SkillVersion
from skills.replies import document_of, light
from skills.schemas import Slug
from tenants.limits import Rate

ZIP = "application/zip"


class Installable(Acting):
    fleet_id: Name | None = None
    """Only this fleet's skills, and those for every fleet."""
    limit: Limit = 1000
    offset: Offset = 0
    include_content: bool = True


class SkillImport(Authored):
    file: File
    """A zip of the skill's folder: in base64, or as a part of a `multipart/form-data` request."""
    slug: Slug | None = None
    """The name in its front matter if left out."""
    visibility: Visibility | None = None


class SkillExport(Acting):
    version: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    """For the tenant, any version. The served one if left out."""
    served_only: bool = False
    """Without it, the tenant gets a skill's latest version when none is served."""


def _installable(actor: Actor, asked: Installable) -> list[Document]:
    versions = selectors.installable(act_as(actor, asked.agent_id), asked.fleet_id)
    versions = light(versions, with_content=asked.include_content).defer("diff")
    listed = page(versions, asked.limit, offset=asked.offset).items
    return [_to_install(version, asked.include_content) for version in listed]


def _to_install(version: SkillVersion, with_content: bool) -> Document:
    document = document_of(version, with_content=with_content)
    if with_content:
        document.data["skill_md"] = version.skill_md
    return document


class InstallableView(APIView):
    rate = Rate.READ

    @endpoint("list_installable_skills")
    def get(self, actor: Actor, query: Installable) -> list[Document]:
        """The active skills that this agent may have, by `doc_id`.

        With its content, each has `data.skill_md`: the whole SKILL.md, front matter included.
        """
        return _installable(actor, query)

    @endpoint("query_installable_skills", changes=False)
    def post(self, actor: Actor, body: Installable) -> list[Document]:
        """The skills that an agent may have. Prefer `GET /skills/installable`."""
        return _installable(actor, body)


class ImportView(APIView):
    parser_classes = [Parser, UploadParser]

    @endpoint("import_skill")
    def post(self, actor: Actor, body: SkillImport) -> Document:
        """Propose a skill in the Agent Skills format, or a new version of one."""
        placed = body.model_dump(include={"slug", "fleet_id", "visibility"})
        version = import_zip(actor=act_as(actor, body.agent_id), data=body.file.data, **placed)
        return document_of(version, with_content=False)


class ExportView(APIView):
    @endpoint("export_skill", replies={(200, ZIP): OpenApiTypes.BINARY})
    def get(self, actor: Actor, slug: Slug, query: SkillExport) -> HttpResponse:
        """A skill's folder in the Agent Skills format, as a zip."""
        actor = act_as(actor, query.agent_id)
        if query.served_only:
            version = selectors.access_served(actor, slug)
        elif query.version is None:
            version = selectors.access_current(actor, slug)
        elif found := selectors.history(actor, slug).filter(number=query.version).first():
            version = found
        else:
            raise NotFound("No such version.")
        folder = version.skill.folder
        saved_as = {"Content-Disposition": content_disposition_header(True, f"{folder}.zip")}
        return HttpResponse(to_zip(folder, version.package()), content_type=ZIP, headers=saved_as)
