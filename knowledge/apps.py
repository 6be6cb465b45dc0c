from importlib import import_module

from django.apps import AppConfig

_WITH_JOBS = (
    "causes.judged_facts",
    "causes.judged_links",
    "cleanups.runs",
    "entities.mentions",
    "facts.arbitration",
    "facts.earlier_guesses",
    "facts.settlement",
)


class KnowledgeConfig(AppConfig):
    name = "knowledge"

    def ready(self) -> None:
        from audit.changes import keepers
        from knowledge.causes import capture, transcripts
        from knowledge.cleanups import runs
        from knowledge.facts import decisions, derived, lapses, rulings, settlement
        from knowledge.facts.claims import verdicts
        from knowledge.sources import editions
        from memory.changes.undo import AFTER_UNDO
        from memory.documents.collections import SPECIAL
        from memory.models import Bead, Edition, Ruling, UpkeepRun
        from memory.writing.creating import AFTER_REPEAT
        from memory.writing.revising import FOLLOWERS

        for module in _WITH_JOBS:
            import_module(f"knowledge.{module}")
        keepers.add(
            capture.BeadKeeper(Bead), rulings.RulingKeeper(Ruling), runs.RunKeeper(UpkeepRun)
        )
        keepers.add(keepers.Bookkeeping(Edition))
        FOLLOWERS.extend([editions.follow, lapses.follow, derived.follow, verdicts.follow])
        capture.AFTER_CAPTURE.append(settlement.replace_at_once)
        AFTER_REPEAT.append(decisions.dismiss_marks)
        AFTER_UNDO.append(runs.end_with_its_change)
        SPECIAL["interview_watermarks"] = transcripts.Watermarks("interview_watermarks")
