"""Tags and filters for every console template. Only `markdown` returns markup of users' text."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Any
from uuid import UUID

import regex
from django import template
from django.template.context import Context
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.timesince import timesince
from markdown_it import MarkdownIt

from audit.changes.outcomes import EffectReply
from console.glossary import TERMS
from core.tenancy import current_tenant
from governance.models import EndUser, Visibility
from memory.marks import marks_on
from tenants.models import ApiKey
from tenants.people import sign_up

register = template.Library()

# Links and images stay as they were typed, so that a reviewer sees where each one leads.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_MARKDOWN.disable(["link", "image", "reference", "autolink"])
_UNSEEN = regex.compile(r"(?![\t\n]|\r\n|(?<=\p{Emoji}\ufe0f?)[\ufe0f\u200d])[\p{Cc}\p{DI}]")
_TONES = {
    "success": "active confirmed clean complete completed delivered owner valid",
    "warning": "pending stale conflicted held flagged warn suspended expired running restricted"
    " suppressed purging paused",
    "danger": "quarantined rejected deleted critical refuse revoked failed withdrawn",
    "info": "staged candidate",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}
_FLAGS = {
    "standing": ("Ends", "Stands"),
    "withdrawn": ("No longer withdrawn", "Withdrawn"),
    "hold": ("No longer held for review", "Held for review"),
}
_DIFF_LINES = {"+++": "file", "---": "file", "@@": "hunk", "+": "added", "-": "removed"}


@register.simple_tag(takes_context=True)
def to(context: Context, page: str, *args: Any) -> str:
    """The URL of a page of the current tenant."""
    return str(context["page"].url(page, *args))


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<span class="material-symbols-outlined" aria-hidden="true">{}</span>', name)


@register.filter
def badge(word: str, tone: str | None = None) -> SafeString:
    fields = {
        "text": str(word).replace("_", " "),
        "variant": tone or _TONE_OF.get(word),
        "size": "md",
    }
    return render_to_string("unfold/helpers/label.html", fields)


@register.filter
def ago(moment: datetime | None) -> str:
    if not moment:
        return "never"
    now = timezone.now()
    seconds = (now - moment).total_seconds()
    if abs(seconds) < 60:
        said = "just now"
    else:
        said = (
            f"{timesince(moment, depth=1)} ago"
            if seconds > 0
            else f"in {timesince(now, moment, depth=1)}"
        )
    exact = f"{moment:%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, said)


@register.filter
def audience(row: Any) -> str:
    is_a_users = getattr(row, "user_key", None) or getattr(row, "user_id", None)
    return _agents_of(row) + ", for one user" * bool(is_a_users)


@register.filter
def end_user(key: UUID) -> str:
    return revealed((EndUser.objects.filter(id=key).first() or EndUser(id=key)).short_id)


def _agents_of(row: Any) -> str:
    if row.visibility == Visibility.AGENT:
        return "Its author only"
    return (
        f"Fleet {row.fleet_id}"
        if row.visibility == Visibility.TEAM and row.fleet_id
        else "Every agent"
    )


@register.filter
def revealed(text: str) -> str:
    """With the characters that a model reads and a person does not see spelled out."""
    return _UNSEEN.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", text)


@register.filter
def clipped(text: str, most: int) -> str:
    """Its start, which a click opens to the whole. Where a link leads to the rest, truncate."""
    text = revealed(str(text))
    if len(text) <= most:
        return text
    whole = '<details class="clipped"><summary>{}…</summary>{}</details>'
    return format_html(whole, text[:most], text)


@register.inclusion_tag("console/parts/legend.html")
def legend(*terms: str) -> dict[str, Any]:
    return {"terms": {term: TERMS[term] for term in terms}}


@register.filter
def on_one_line(text: str) -> str:
    """Revealed, and so that a tab or a line break does not pass for a space."""
    return revealed(text).translate(str.maketrans("\t\r\n", "⇥␍↵"))


@register.filter
def item(values: Any, name: str) -> str:
    return str(values.get(name, ""))


@register.simple_tag(name="effect")
def effect_in_words(effect: EffectReply) -> SafeString:
    if effect.field in _FLAGS:
        return format_html("{}", _FLAGS[effect.field][bool(effect.after)])
    name = effect.field.replace("ts_", "").replace("_", " ").capitalize()
    before, after = (_value_in_words(effect.field, each) for each in (effect.before, effect.after))
    if effect.before is None and effect.after is None:
        return format_html("{} changes", name)
    return format_html('<span class="quiet">{}</span> {} → {}', name, before, after)


def _value_in_words(field: str, value: Any) -> str:
    if field == "status":
        return badge(value)
    if field == "visibility":
        return str(Visibility(value).label)
    if value and field.endswith(("_at", "_start", "_end", "_until")):
        return f"{datetime.fromisoformat(value):%Y-%m-%d %H:%M}"
    return "none" if value is None else revealed(str(value))


@register.filter
def markdown(text: str) -> str:
    tokens = _MARKDOWN.parse(revealed(text))
    for token in tokens:
        # An alignment would be an inline style, and a skill's headings lie under the page's.
        token.attrs.pop("style", None)
        if token.type.startswith("heading_"):
            token.tag = f"h{min(int(token.tag[1]) + 2, 6)}"
    return mark_safe(str(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})))


@register.inclusion_tag("console/parts/diff.html")
def diff(text: str) -> dict[str, Any]:
    def kind(line: str) -> str:
        return next((name for start, name in _DIFF_LINES.items() if line.startswith(start)), "")

    return {"lines": [(kind(line), line) for line in revealed(text).removesuffix("\n").split("\n")]}


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ")


@register.filter
def limit(most: int | None) -> str:
    return "No limit" if most is None else f"{most:,}"


@register.filter
def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)


@register.filter
def in_brief(detail: dict[str, Any]) -> str:
    """An audit entry's detail on one line. A pair is a value before and after."""

    def shown(name: str, value: Any) -> str:
        if (
            isinstance(value, list)
            and len(value) == 2
            and name not in ("fields", "threats", "keystones")
        ):
            return " → ".join("none" if each is None else str(each) for each in value)
        if isinstance(value, dict):
            return ", ".join(f"{key} ×{count}" for key, count in value.items())
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    return " · ".join(
        f"{name}: {shown(name, value)}"
        for name, value in detail.items()
        if value not in (None, "", [], {})
    )


@register.inclusion_tag("console/parts/mark.html", takes_context=True)
def perhaps_replaced(context: Context, memory: Any, among: Iterable[Any] = ()) -> dict[str, Any]:
    """The label of a marked memory. The marks of all `among` are looked up at once."""
    view = context["page"]
    known = vars(view).setdefault("known_marks", {})
    if memory.id not in known:
        ids = [memory.id, *(each.id for each in among)]
        known |= dict.fromkeys(ids) | marks_on(view.actor, ids)
    mark = known[memory.id]
    return {
        "mark": mark,
        "url": mark and view.url("memory", mark.by),
        "since": mark
        and (getattr(memory, "at", None) or memory.ts_valid_start or memory.created_at),
    }


@register.simple_tag
def sign_up_is_open() -> bool:
    return sign_up.is_open()


@register.simple_tag
def with_keys(entries: Iterable[Any]) -> list[tuple[Any, ApiKey | None]]:
    """Each audit entry with the key that acted, if that is one of the tenant's."""
    shown = list(entries or ())
    keys = ApiKey.objects.filter(tenant=current_tenant()).in_bulk(
        {e.key_id for e in shown} - {None}
    )
    return [(entry, keys.get(entry.key_id)) for entry in shown]
