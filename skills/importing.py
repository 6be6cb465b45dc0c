"""A skill in the Agent Skills format, proposed as it is."""

from pydantic import ValidationError

from core.actor import Actor
from core.errors import Invalid
from fleetlore_common.skills.archive import from_zip, unusable
from fleetlore_common.skills.files import MAIN
from fleetlore_common.skills.markdown import folder_name, front_matter
from skills.models import SkillVersion
from skills.proposing import propose
from skills.refusals import refusing_unusable_skills
from skills.schemas import SkillData


@refusing_unusable_skills()
def import_zip(
    *, actor: Actor, data: bytes, slug: str | None, fleet_id: str | None, visibility: str | None
) -> SkillVersion:
    folder, files = from_zip(data)
    content = next(file.text for file in files if file.path == MAIN)
    if content is None:
        raise unusable(f"{MAIN} is not UTF-8 text. Save it as that.")
    stated = front_matter(content)
    if stated is None or not stated.description:
        raise unusable(f"{MAIN} must start with front matter that has a description.")
    if not (slug := slug or folder_name(stated.name) or folder_name(folder)):
        raise unusable("No slug can be made of the skill's name. Give one.")

    fields = {"name": stated.name or slug, "slug": slug, "description": stated.description}
    fields |= {"domain": "general", "kind": "create", "source": "imported", "content": content}
    others = [file.as_json() for file in sorted(files, key=lambda f: f.path) if file.path != MAIN]
    try:
        skill = SkillData.model_validate(fields | {"support_files": others})
    except ValidationError as error:
        raise Invalid.from_validation(error, "body", MAIN) from None
    return propose(actor=actor, doc_id=slug, data=skill, fleet_id=fleet_id, visibility=visibility)
