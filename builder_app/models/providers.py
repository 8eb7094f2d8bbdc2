"""The providers that the Settings page lists. Any other that litellm knows works too."""

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class KnownProvider:
    name: str
    """litellm's prefix."""
    label: str
    key_variable: str
    example_model: str
    usual_base: str | None = None
    """Where a server that people run themselves usually listens."""
    hosted_at: str | None = None
    """The address of a hosted provider."""

    @property
    def needs_key(self) -> bool:
        return self.hosted_at is not None


def _hosted(name: str, label: str, example: str, address: str) -> KnownProvider:
    key_variable = f"{name.upper()}_API_KEY"
    return KnownProvider(name, label, key_variable, f"{name}/{example}", hosted_at=address)


KNOWN = [
    _hosted("openai", "OpenAI", "gpt-5.4-mini", "https://api.openai.com/v1"),
    _hosted("anthropic", "Anthropic", "claude-haiku-4-5", "https://api.anthropic.com"),
    _hosted(
        "gemini",
        "Google Gemini",
        "gemini-flash-latest",
        "https://generativelanguage.googleapis.com/v1beta",
    ),
    _hosted("mistral", "Mistral", "mistral-small-latest", "https://api.mistral.ai/v1"),
    _hosted("groq", "Groq", "openai/gpt-oss-20b", "https://api.groq.com/openai/v1"),
    _hosted(
        "openrouter", "OpenRouter", "deepseek/deepseek-v4-flash", "https://openrouter.ai/api/v1"
    ),
    KnownProvider(
        "ollama_chat", "Ollama", "OLLAMA_API_KEY", "ollama_chat/llama3.2", "http://localhost:11434"
    ),
    KnownProvider(
        "hosted_vllm",
        "vLLM or another OpenAI-style server",
        "HOSTED_VLLM_API_KEY",
        "hosted_vllm/Qwen/Qwen3-8B",
        "http://localhost:8000/v1",
    ),
]


def offered() -> list[KnownProvider]:
    """Those whose key is in the environment. Such a key is not spent until its model is chosen."""
    return [provider for provider in KNOWN if os.environ.get(provider.key_variable, "").strip()]


def known(name: str) -> KnownProvider | None:
    return next((provider for provider in KNOWN if provider.name == name), None)
