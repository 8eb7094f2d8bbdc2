"""The Settings page's values, with the providers' keys encrypted."""

from typing import Any

from builder_app.models.settings import ModelSettings
from builder_app.store.database import Database
from builder_app.store.settings import SettingStore
from builder_app.store.vault import Vault


class Settings:
    def __init__(self, database: Database) -> None:
        self._store, self._vault = SettingStore(database), Vault(database.home)

    def load(self) -> ModelSettings:
        """A key that cannot be decrypted is left out, so that all else works; see `warning`."""
        document = self._stored()
        for provider in document.get("providers", {}).values():
            if sealed := provider.get("api_key"):
                provider["api_key"] = self._vault.unseal(sealed)
        return ModelSettings.model_validate(document)

    def save(self, settings: ModelSettings) -> None:
        document, unreadable = settings.model_dump(mode="json"), self._unreadable_keys()
        for name, provider in document["providers"].items():
            key = provider.get("api_key")
            # An unreadable key stays until it is replaced, since its key file may yet be found.
            provider["api_key"] = self._vault.seal(key) if key else unreadable.get(name)
        self._store.put("models", document)

    def warning(self) -> str | None:
        """What a person should know about saved keys that can no longer be read."""
        if not (names := self._unreadable_keys()):
            return None
        return (
            f"The saved key for {', '.join(names)} cannot be read, because {self._vault.key_place} "
            "is missing or has changed. Restore that file, or enter the key again in Settings."
        )

    def _stored(self) -> dict[str, Any]:
        return self._store.get("models") or {}

    def _unreadable_keys(self) -> dict[str, str]:
        return {
            name: sealed
            for name, provider in self._stored().get("providers", {}).items()
            if (sealed := provider.get("api_key")) and self._vault.unseal(sealed) is None
        }
