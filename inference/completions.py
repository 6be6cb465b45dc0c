"""A chat model's reply, in each provider's form, with its answer told from its thinking."""

import re

from pydantic import BaseModel, NonNegativeInt

from core.tokens import estimate_tokens

_JSON_FIRST = re.compile(r"\s*(```\w*\s*)?\{")
# Some chat templates put the opening tag in the prompt, so that only the closing one comes back.
_THOUGHTS = re.compile(
    r".*?(</(think|thinking|thought)>|\[/THINK\])|\s*(<(think|thinking|thought)>|\[THINK\]).*",
    re.DOTALL,
)


class _Part(BaseModel):
    type: str = "text"
    text: str | None = None
    thinking: object = None


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    reasoning: object = None
    reasoning_content: object = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(part.text or "" for part in self.content if part.type == "text")
        return self.content or ""

    @property
    def thoughts(self) -> str:
        """Those that come apart from the text."""
        parts = self.content if isinstance(self.content, list) else []
        found = [self.reasoning or self.reasoning_content, *(part.thinking for part in parts)]
        return "".join(map(str, filter(None, found)))


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Details(BaseModel):
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: NonNegativeInt | None = None
    completion_tokens_details: _Details | None = None

    @property
    def shows_thinking(self) -> bool:
        if self.completion_tokens_details and self.completion_tokens_details.reasoning_tokens:
            return True
        # Gemini counts its thinking in the total alone.
        named = (self.prompt_tokens or 0) + (self.completion_tokens or 0)
        return 0 < named < (self.total_tokens or 0)


class Completion(BaseModel):
    choices: list[_Choice]
    usage: _Usage | None = None

    @property
    def _choice(self) -> _Choice:
        return self.choices[0] if self.choices else _Choice()

    @property
    def answer(self) -> str:
        text = self._choice.message.text
        # An answer may itself quote a tag.
        thoughts = None if _JSON_FIRST.match(text) else _THOUGHTS.match(text)
        return text[thoughts.end() :] if thoughts else text

    @property
    def is_cut_off(self) -> bool:
        return self._choice.finish_reason in ("length", "model_length", "content_filter")

    @property
    def ran_out_thinking(self) -> bool:
        """False for a model that just answers without end, which more tokens would not help."""
        message = self._choice.message
        return self._choice.finish_reason == "length" and bool(
            message.thoughts
            or not _JSON_FIRST.match(message.text)
            or (self.usage and self.usage.shows_thinking)
        )

    def tokens(self, *, prompt: int, cap: int) -> int:
        """As the provider counts them, or else by estimate."""
        if self.usage and self.usage.total_tokens:
            return min(self.usage.total_tokens, 10**9)
        if self._choice.finish_reason == "length":
            return prompt + cap
        return prompt + estimate_tokens(self._choice.message.thoughts + self._choice.message.text)


CUT_OFF_UNSEEN = Completion(choices=[_Choice(finish_reason="length")])
"""Stands for an answer that reached its cap, where the provider sends an error in its place."""
