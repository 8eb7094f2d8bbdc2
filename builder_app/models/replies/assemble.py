"""Gathers a reply, whole or in chunks, into a Completion."""

from typing import Any

from builder_app.models.profiles import Profile
from builder_app.models.replies.thinking import ThinkSplitter
from builder_app.services import Completion, OnText
from builder_app.trace.estimates import estimate_tokens, estimate_usage
from builder_app.trace.payloads import ModelRequest, ToolRequest

SIGNED_FIELDS = ("thinking_blocks", "reasoning_items", "reasoning_details")
BYTES_A_TOKEN = 4
"""For English. Used when a provider does not count the answer apart from the thinking."""


class ReplyAssembler:
    def __init__(self, request: ModelRequest, profile: Profile, on_text: OnText) -> None:
        self._request, self._profile, self._on_text = request, profile, on_text
        self._splitter = ThinkSplitter()
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._open: dict[int, ToolRequest] = {}
        # The room for thinking also allows too long an answer, so text that may be cut is not
        # streamed.
        has_spare_room = request.max_tokens and (request.limit or 0) > request.max_tokens
        self._to_show = 3 * (request.max_tokens or 0) if has_spare_room else float("inf")
        """The bytes that may still be streamed.

        An answer is never cut below three bytes a token.
        """
        self.requests: list[ToolRequest] = []
        self.finish_reason = ""
        self.ending = ""
        """The provider's own finish reason, which may be more specific than litellm's."""
        self.refusal = ""
        self.usage: Any = None
        self.reported: Any = None
        """The usage as the provider streamed it. litellm estimates whatever that lacks."""
        self.is_partly_unseen = False
        """Some of the reply bypassed litellm, so its estimate of the usage is too low."""
        self.usd: float | None = None
        self.signed: dict[str, Any] = {}
        self.sent: dict[str, Any] = {}

    @property
    def has_begun(self) -> bool:
        return bool(self._text or self.requests)

    def take(self, part: Any) -> None:
        """Adds a chunk's delta, or a whole message."""
        fields = vars(part) | (part.model_extra or {})
        text, thought = self._splitter.feed(fields.get("content") or "")
        self._add(text, (fields.get("reasoning_content") or "") + thought)
        for piece in fields.get("tool_calls") or ():
            self._add_request(piece)

    def take_signed(self, message: Any) -> None:
        whole = message.model_dump(exclude_none=True)
        whole = whole.get("provider_specific_fields", {}) | whole
        self.signed = {name: whole[name] for name in SIGNED_FIELDS if whole.get(name)}

    def finish(self) -> Completion:
        self._add(*self._splitter.finish())
        if self.is_partly_unseen and not getattr(self.reported, "completion_tokens", 0):
            self.usage = None
        text, reasoning = "".join(self._text), "".join(self._reasoning).strip()
        prompt, output = self._counts(text + reasoning)
        thinking = self._thinking_tokens(text, reasoning, output)
        allowed = self._within_limit(text, output - thinking)
        read = getattr(self.usage, "prompt_tokens_details", None)
        return Completion(
            text=allowed,
            reasoning=reasoning,
            is_cut=self.finish_reason == "length" or allowed != text,
            input_tokens=prompt,
            output_tokens=output,
            usd=getattr(self.usage, "cost", None) or self.usd or None,
            tool_requests=self.requests,
            cached_tokens=getattr(read, "cached_tokens", 0) or 0,
            thinking_tokens=thinking,
            signed=self.signed,
            sent=self.sent,
        )

    def _counts(self, written: str) -> tuple[int, int]:
        counts = [getattr(self.usage, name, 0) for name in ("prompt_tokens", "completion_tokens")]
        if any(counts):
            return counts[0], counts[1]
        written += "".join(each.arguments for each in self.requests)
        guess = estimate_usage(self._request, written, None)
        return guess.input_tokens, guess.output_tokens

    def _thinking_tokens(self, text: str, reasoning: str, output: int) -> int:
        usage = self.reported if self.is_partly_unseen else self.usage
        details = getattr(usage, "completion_tokens_details", None)
        counted = getattr(details, "reasoning_tokens", 0) or 0
        # For Claude that count is litellm's own, of what may be only a summary of the thinking.
        if counted and not self._profile.is_claude:
            return min(counted, output)
        answer = text + "".join(each.name + each.arguments for each in self.requests)
        if reasoning or self.signed or (self.finish_reason == "length" and not answer):
            rest = output - len(answer.encode(errors="replace")) // BYTES_A_TOKEN
            return max(rest, min(counted, output), 0)
        return 0

    def _within_limit(self, text: str, tokens: int) -> str:
        """Cuts the answer to `max_tokens`.

        The provider limits only thinking and answer together.
        """
        request, tokens = self._request, min(tokens, estimate_tokens(text))
        most = request.max_tokens or 0
        if self.requests or not 0 < most < min(tokens, request.limit or 0):
            return text
        return text[: len(text) * most // tokens]

    def _add_request(self, piece: Any) -> None:
        index = getattr(piece, "index", None) or 0
        request = self._open.get(index)
        # Some servers give every call the index 0, so a new id is a new call too.
        if not request or (piece.id and piece.id != request.id):
            id = piece.id or f"call_{len(self.requests) + 1}"
            request = self._open[index] = ToolRequest(id=id, name="", arguments="")
            self.requests.append(request)
        request.name = request.name or piece.function.name or ""
        request.arguments += piece.function.arguments or ""

    def _add(self, text: str, reasoning: str) -> None:
        if text or reasoning:
            self._text.append(text)
            self._reasoning.append(reasoning)
            self._to_show -= len(text.encode(errors="replace"))
            self._on_text(text if self._to_show >= 0 else "", reasoning)
