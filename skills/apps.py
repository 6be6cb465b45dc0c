from importlib import import_module

from django.apps import AppConfig

_WITH_JOBS_OR_SETTINGS = ("forge.forging", "policy", "waiting")


class SkillsConfig(AppConfig):
    name = "skills"

    def ready(self) -> None:
        from audit.changes import keepers
        from audit.selectors import NAMED
        from governance.installations import INSTALLATIONS
        from lifecycle.erasure import stores
        from lifecycle.porting import kinds
        from memory.changes.adoption import ADOPTERS
        from memory.documents.collections import SPECIAL
        from memory.writing.revising import FOLLOWERS
        from skills import adoption, documents, erasure, export, staleness, waiting
        from skills.keepers import SkillKeeper, UseKeeper
        from skills.models import Skill, SkillVersion, Use
        from skills.presence.status import installations_of

        for module in _WITH_JOBS_OR_SETTINGS:
            import_module(f"skills.{module}")
        keepers.add(SkillKeeper(SkillVersion), UseKeeper(Use))
        FOLLOWERS.extend([staleness.follow, waiting.follow])
        ADOPTERS.append(adoption.adopt_skills)
        INSTALLATIONS.append(installations_of)
        NAMED["skill"] = Skill.objects.all()
        SPECIAL["skills"] = documents.Skills("skills")
        stores.SPECIAL[SkillVersion] = erasure.SkillVersions(SkillVersion)
        kinds.SPECIAL.extend([export.SkillVersions, export.Uses])
