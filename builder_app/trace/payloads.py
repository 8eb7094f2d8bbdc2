"""What events carry. Like events, these are stored, so a field once released stays readable."""

from collections.abc import Iterable, Iterator
from operator import not_
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from builder_app.dataclass import dataclass
from builder_app.values.files import TextOrImage, label, page_of

RunStatus = Literal["running", "waiting", "succeeded", "failed", "stopped", "cancelled"]
StepStatus = Literal[RunStatus, "skipped"]
CallStatus = Literal["running", "succeeded", "failed", "cancelled"]
CallEffect = Literal["read", "write", "repeatable", "rehearsed"]
"""The last two are writes as well: one that may arrive twice, and one that was not sent."""
GuessOutcome = Literal[
    "taken", "other_branch", "unused", "failed", "interrupted", "no_budget", "no_slot"
]
"""`unused`: its branch was taken, but the step asked something else, or asked first."""
GOING = ("running", "waiting")
"""The statuses of a run or a step that has not ended."""
Reasoning = Literal["off", "low", "medium", "high"]


def unless_empty(default: Any = None) -> Any:
    """For a field that is seldom set, so that it is stored and printed only when it is."""
    return Field(default=default, exclude_if=not_)


class Payload(BaseModel):
    """Its validator is built on first use, so that a short command waits only for its own."""

    model_config = ConfigDict(defer_build=True)


class ToolSpec(Payload):
    """A tool, as a model is told of it."""

    name: str
    description: str
    parameters: dict[str, Any]


class ToolRequest(Payload):
    """A model's wish to call a tool."""

    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""
    id: str = ""


class Thoughts(Payload):
    """What a model thought before it called tools. Providers want it back in later turns."""

    model: str
    text: str = ""
    signed: dict[str, Any] = {}
    """Signatures and encrypted reasoning, by litellm's names. Only that model can read them."""


ITEM_COUNT = "item_count"
"""The key under which a step records how many items it will run, before the first starts."""
THOUGHTS = "for_next_turn"
"""The output under which an agent's turn keeps its `Thoughts`."""


IF_SEEN = "if_seen"
"""Marks an image that a tool gave, so that a model which cannot see goes on without it."""


class Image(Payload):
    """An image in a message, which is sent in place of its label in the message's content."""

    name: str
    hash: str
    start: int
    end: int
    is_optional: bool = unless_empty(False)
    page: int | None = unless_empty()
    """If it is the picture of a page of a PDF."""
    url: str = Field(default="", exclude=True)
    """Its bytes as a data URL. Only the copy of a request that is sent has them."""


class Message(Payload):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_requests: list[ToolRequest] | None = None
    answers: str | None = None
    """In a tool's message, the id of the request."""
    thoughts: Thoughts | None = unless_empty()
    images: tuple[Image, ...] = unless_empty(())

    def with_pieces(self, pieces: Iterable[TextOrImage]) -> "Message":
        """With this text and these images as its content."""
        content, images = "", list[Image]()
        for piece in pieces:
            start = len(content)
            content += piece if isinstance(piece, str) else label(piece)
            if not isinstance(piece, str):
                name, hash = piece["name"], piece["hash"]
                images.append(
                    Image(
                        name=name,
                        hash=hash,
                        start=start,
                        end=len(content),
                        is_optional=IF_SEEN in piece,
                        page=page_of(piece),
                    )
                )
        return self.model_copy(update={"content": content, "images": tuple(images)})

    def pieces(self) -> Iterator[str | Image]:
        start = 0
        for image in self.images:
            yield from (self.content[start : image.start], image)
            start = image.end
        yield self.content[start:]


IN_SCHEMA = "\n\nReply with only JSON in this schema: "
"""What a prompt says before a schema."""


class ModelRequest(Payload):
    model: str
    messages: list[Message]
    json_schema: dict[str, Any] | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    """The longest answer."""
    output_limit: int | None = unless_empty()
    """On thinking and answer together, where that is not `max_tokens`."""
    reasoning: Reasoning | None = unless_empty()
    seed: int | None = Field(default=None, exclude_if=lambda seed: seed is None)
    sampling: dict[str, Any] | None = None
    """Further settings, such as `top_p` and `stop`, by OpenAI's names."""
    tools: list[ToolSpec] | None = None
    tool_choice: Literal["none", "required"] | None = None
    """`none` forbids further calls. The tools stay, since earlier messages refer to them."""
    stable_messages: int | None = unless_empty()
    """How many of the messages a later request will start with, which makes them worth caching."""

    @property
    def limit(self) -> int | None:
        """The most tokens that the provider is told to write."""
        return self.output_limit or self.max_tokens

    def leaves_too_little(self, thinking_tokens: int) -> bool:
        """Whether, after so much thinking, the limit has less than `max_tokens` for the answer."""
        return bool(self.max_tokens and thinking_tokens > (self.limit or 0) - self.max_tokens)

    def could_use_more_room(self, thinking_tokens: int) -> bool:
        """Whether a reply that was cut would be longer under a higher limit."""
        return not self.max_tokens or self.leaves_too_little(thinking_tokens)

    @property
    def settings(self) -> dict[str, Any]:
        """Those that are set and that a model may not take, by their names on a node."""
        named = {"temperature": self.temperature, "reasoning": self.reasoning, "seed": self.seed}
        given = named | (self.sampling or {})
        return {name: value for name, value in given.items() if value is not None}


@dataclass(frozen=True)
class Price:
    """Dollars for one token."""

    input: float
    output: float

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return input_tokens * self.input + output_tokens * self.output


class Usage(Payload):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = 0.0
    """None when any of the calls has no known price."""
    cached_tokens: int = unless_empty(0)
    """The part of the input that the provider read from its cache."""
    thinking_tokens: int = unless_empty(0)
    """The part of the output that was thinking."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            usd=None if self.usd is None or other.usd is None else self.usd + other.usd,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            thinking_tokens=self.thinking_tokens + other.thinking_tokens,
        )

    def __neg__(self) -> "Usage":
        return Usage.model_validate({name: amount and -amount for name, amount in self})


class Source(Payload):
    """Where a reused result came from: a step of another run, a person, or the cache."""

    kind: Literal["run", "pin", "edit", "cache"]
    run: str | None = None
    step: str | None = None
    age: float | None = None
    """Seconds that it had been in the cache."""


class Write(Payload):
    """What one step did to the variables."""

    number: int
    """Orders a run's writes. A fork keeps it, since its steps may be reused in another order."""
    set: dict[str, Any] = {}
    append: dict[str, Any] = {}


class Chat(Payload):
    """The conversation that a run is a turn of, as it stood when the run started."""

    id: str = ""
    """Empty if the caller keeps the conversation."""
    user: str = ""
    turn: int = 1
    system: str = unless_empty("")
    """The caller's system messages. No model is sent them unless a prompt reads `chat.system`."""
    history: list[Message] = []
    vars: dict[str, Any] = {}
    dropped_turns: int = unless_empty(0)
    """The oldest turns, which are not in `history` since none of the run's models has room."""


class Part(Payload):
    """How to show a child step: a piece of its parent's work, such as an agent's turn."""

    title: str
    icon: str = ""
    is_scored: bool = False
    """Its card shows its output `score`."""
    is_planning: bool = False
    """What it spends goes on deciding what to run, and is shown apart from the work."""


MAX_RECIPIENTS = 20


class Audience(Payload):
    """Who is sent a question."""

    connection: str
    """One that can `send`."""
    to: list[str] = []
    """Empty for a chat's own channel."""


class Ask(Payload):
    """What is put to a person."""

    message: str
    value: Any = None
    form: Literal["review", "confirm", "text", "write"] = "review"
    """A value to decide on and perhaps edit; one to decide on as it is; a reply in words; or a
    write in doubt, whose value is what was sent."""
    value_schema: dict[str, Any] | None = unless_empty()
    """The value's JSON Schema, from which its form learns of choices."""
    before: Any = Field(default=None, exclude_if=lambda before: before is None)
    """What the value is to replace, for showing the difference."""
    source: Any = unless_empty()
    """Files or text to judge it by."""
    to: Audience | None = unless_empty()
    """Who is sent a link to it, in place of the workspace's default."""

    def essentials(self) -> dict[str, Any]:
        """For a program, which needs nothing of how the question is shown or sent."""
        return self.model_dump(include={"message", "value", "form"})


Via = Literal["app", "bulk", "link", "shell", "python", "api"]


class Answer(Payload):
    verdict: Literal["approved", "rejected", "timed_out", "done"]
    """A question in free text is approved if it is answered, and rejected if it is declined.

    A write in doubt is approved to be sent again, or is done, and then `value` is its result.
    """
    value: Any = None
    """The value as the person left it, or their words."""
    comment: str = ""
    by: str = unless_empty("")
    """Who gave it, as far as that is known."""
    via: Via | None = unless_empty()


class ForkPoint(Payload):
    run: str
    step: str
    changed: list[tuple[str, str]] = []
    """The node and name of each setting that was changed for the fork."""


class Alone(Payload):
    """A step test: one node, with what it reads supplied."""

    kind: Literal["alone"] = "alone"
    node: str
    given: dict[str, dict[str, Any]] = {}
    """By node id: its outputs, or for a container around this node, its item.

    Also `run`, `vars` and `chat`.
    """


class Until(Payload):
    """A run that goes no further than the first time that it comes to a node."""

    kind: Literal["until"] = "until"
    node: str


Extent = Annotated[Alone | Until, Field(discriminator="kind")]
InjectedFault = Literal[
    "tool_errors",
    "timeouts",
    "rate_limits",
    "noisy_retrieval",
    "renamed_fields",
    "planted_instructions",
]


class Trial(Payload):
    """Marks a run that is made to be measured: it neither reads nor fills the cache."""

    fault: InjectedFault | None = None
    rate: float = 0
    """The chance of that fault at each opportunity."""
    seed: str = ""
