from typing import Any

from django import forms
from django.http import HttpResponse

from console.forms import Form, LongText
from console.previews import PreviewedPage
from console.rights import Right
from console.views import STALE_EDIT, FormPage, Page
from core.actor import Actor
from core.schema import validated
from fleetlore_common.skills.markdown import parted
from skills import inbox, selectors
from skills.api.inbox import SkillEdit
from skills.forge.forging import forge, held_back
from skills.models import SkillVersion, Status
from skills.policy import factory_settings
from skills.proposing import deprecate
from skills.replies import SkillCard, Source, cards_of, light
from skills.states import Move, may_move

_TABS = {"waiting": "To review", "held": "Not drafted yet", "active": "Active"}
_TABS |= {name: name.capitalize() for name in inbox.SET_ASIDE}
_ACTIONS = (Move.APPROVE, Move.EDIT, Move.DEFER, Move.QUARANTINE, Move.REJECT)


class Inbox(Page):
    title = "Skills inbox"
    section = "skills"
    template = "console/skills/inbox.html"

    def context(self) -> dict[str, Any]:
        asked, is_on = self.request.GET.get("show"), factory_settings.current().enabled
        tab = asked if asked in _TABS else "waiting"
        shown = {"tabs": _TABS, "tab": tab, "is_on": is_on}
        if tab == "held" and is_on:
            held = self.paged(held_back(actor=self.actor))
            return shown | {"listed": held, "limits": factory_settings.current().forge}
        if tab == "active":
            versions = selectors.installable(self.actor, None)
        elif is_on:
            statuses = inbox.TO_REVIEW if tab == "waiting" else [inbox.SET_ASIDE[tab]]
            versions = inbox.list_cards(actor=self.actor, statuses=statuses, fleet_id=None)
        else:
            versions = SkillVersion.objects.none()
        listed = self.paged(light(versions, with_content=False).defer("diff"))
        return shown | {"listed": listed}


class RunForge(FormPage):
    title = "Run Forge"
    section = "skills"
    right = Right.REVIEW
    intro = "Forge looks through recent successes now, rather than at its next turn."
    submit = "Run"

    def act(self, form: Form) -> HttpResponse:
        results = forge(actor=self.actor)
        drafted, held = (
            sum(r.stopped_by is None for r in results),
            sum(r.is_held_back for r in results),
        )
        said = f"New drafts: {drafted}." + (f" Not drafted yet: {held}." if held else "")
        return self.done(said, self.url("skills") + ("?show=held" if held and not drafted else ""))


class OfASkill(FormPage):
    section = "skills"

    def load(self) -> None:
        self.slug = self.kwargs["slug"]
        self.history = selectors.history(self.actor, self.slug)
        self.card = selectors.cards(self.actor).filter(skill__doc_id=self.slug).first()
        self.version = (
            self.card or self.history.filter(status=Status.ACTIVE).first() or self.history[0]
        )

    def back(self) -> str:
        return self.url("skill", self.slug)


class DecisionForm(Form):
    action = forms.ChoiceField(
        choices=[(m, m) for m in (*_ACTIONS, Move.RESTORE) if m is not Move.EDIT]
    )
    content_hash = forms.CharField()
    reason = LongText(required=False, max_length=2000)
    cooloff_days = forms.IntegerField(required=False, min_value=1, max_value=365)

    def clean(self) -> None:
        needs_reason = self.cleaned_data.get("action") in (Move.QUARANTINE, Move.REJECT)
        if needs_reason and not self.cleaned_data.get("reason"):
            self.add_error("reason", "Give a reason.")


def _as_cited(card: SkillCard) -> list[tuple[int | None, Source]]:
    """Each source with the number by which the skill cites it, in that order."""
    numbers = {cite: number for number, cite in enumerate(card.cites, 1)}
    numbered = [(numbers.get(str(source.id)), source) for source in card.sources]
    return sorted(numbered, key=lambda each: each[0] or len(card.cites) + 1)


class CardPage(OfASkill):
    template = "console/skills/card.html"
    right = Right.SEE
    post_right = Right.REVIEW
    form_class = DecisionForm

    def load(self) -> None:
        super().load()
        self.is_current = self._asked_for("version") in (None, self.version)
        self.version = self._asked_for("version") or self.version
        self.title = self.version.name

    def _asked_for(self, name: str) -> SkillVersion | None:
        if not (number := self.request.GET.get(name)):
            return None
        is_number = number.isdecimal() and len(number) < 9
        return selectors.access_version(self.actor, self.slug, int(number) if is_number else 0)

    def context(self) -> dict[str, Any]:
        version, factory = self.version, factory_settings.current()
        front_matter, body = parted(version.served_content.text)
        may_decide, base = factory.enabled and self.may(Right.REVIEW), self._asked_for("against")
        is_open, shown = may_decide and self.is_current, self.history.filter(id=version.id)
        versions = self.history.only("number", "status", "created_at", "skill")
        card = cards_of(self.actor, shown, with_content=False, base=base)[0]
        return {
            "version": version,
            "card": card,
            "evidence": _as_cited(card),
            "base": base,
            "may_restore": may_decide and may_move(version, Move.RESTORE),
            "front_matter": front_matter,
            "body": body,
            "files": version.package(),
            "versions": versions[:200],
            "actions": [m.value for m in _ACTIONS if is_open and may_move(version, m)],
            "cooloff_days": factory.rejection_cooloff_days,
            **self._neighbours(),
        }

    def _neighbours(self) -> dict[str, str]:
        if not factory_settings.current().enabled:
            return {}
        waiting = inbox.list_cards(actor=self.actor, statuses=inbox.TO_REVIEW, fleet_id=None)
        slugs = list(waiting.values_list("skill__doc_id", flat=True))
        if self.slug not in slugs:
            return {}
        place = slugs.index(self.slug)
        around = {"previous": slugs[:place][-1:], "next": slugs[place + 1 :][:1]}
        return {name: self.url("skill", each[0]) for name, each in around.items() if each}

    def act(self, form: Form) -> HttpResponse:
        given, onward = form.cleaned_data, self._neighbours().get("next") or self.url("skills")
        card = inbox.Card(self.slug, given["content_hash"])
        match given["action"]:
            case Move.APPROVE:
                inbox.approve(actor=self.actor, card=card)
                return self.done(f"Approved {self.slug}. Agents can sync it now.", onward)
            case Move.RESTORE:
                back = inbox.restore(
                    actor=self.actor, card=card, number=self.version.number
                ).version
                return self.done(
                    f"It is in the inbox again, as version {back.number}.", self.back()
                )
            case Move.DEFER:
                inbox.defer(actor=self.actor, card=card, reason=given["reason"] or None)
                return self.done(f"Deferred {self.slug}.", onward)
            case Move.QUARANTINE:
                inbox.quarantine(actor=self.actor, card=card, reason=given["reason"])
                return self.done(f"Quarantined {self.slug}.", onward)
            case _:
                inbox.reject(
                    actor=self.actor,
                    card=card,
                    reason=given["reason"],
                    cooloff_days=given["cooloff_days"],
                )
                return self.done(f"Rejected {self.slug}.", onward)


class SkillForm(Form):
    description = LongText(rows=3, help_text="Agents choose a skill by this.")
    content = LongText(rows=22, strip=False, required=False, label="SKILL.md")
    content_hash = forms.CharField(widget=forms.HiddenInput)


class EditSkill(OfASkill):
    right = Right.REVIEW
    form_class = SkillForm
    if_stale = STALE_EDIT
    intro = "Your edit becomes a new version. It is scanned again, and still needs approval."

    def load(self) -> None:
        super().load()
        self.title = f"Edit {self.version.name}"

    def initial(self) -> dict[str, Any]:
        fields = {name: getattr(self.version, name) for name in SkillForm.base_fields}
        fields["content"] = self.version.served_content.text
        return {name: text.replace("\r\n", "\n") for name, text in fields.items()}

    def act(self, form: Form) -> HttpResponse:
        changes = {name: form.cleaned_data[name] for name in {*form.changed_data, "content_hash"}}
        if len(changes) == 1:
            return self.done("Nothing was changed.", self.back())
        if "content" in changes and "\r\n" in self.version.content:
            changes["content"] = changes["content"].replace("\n", "\r\n")
        edit = validated(SkillEdit, changes)
        fields = edit.model_dump(include={"content", "description", "summary"})
        version = inbox.edit(actor=self.actor, card=edit.card(self.slug), **fields).version
        if version.status == Status.QUARANTINED:
            said = (
                "The scan has quarantined your edit. Correct it, or go back to the version before."
            )
            return self.done(said, self.back())
        return self.done(f"Saved as version {version.number}.", self.back())


class Deprecate(OfASkill, PreviewedPage):
    intro = (
        "Agents lose it at their next sync, and any change that waits is dropped. Its "
        "versions are kept."
    )
    submit = "Deprecate"
    is_dangerous = True

    def load(self) -> None:
        super().load()
        self.title = f"Deprecate {self.version.name}?"

    def change(self, actor: Actor, form: Form) -> str:
        deprecate(actor=actor, version=self.version)
        return f"Deprecated {self.slug}."
