"""Encrypts secrets with a key kept beside the database, so that a copy of that alone tells none."""

import os
import tempfile
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken
from filelock import FileLock

from builder_app.store.database import StoreError


class Vault:
    def __init__(self, home: Path) -> None:
        self.key_file = home / "secret.key"

    def seal(self, secret: str) -> str:
        try:
            with FileLock(self.key_file.with_suffix(".lock")):
                cipher = self._cipher() or self._new_cipher()
        except OSError as error:
            raise StoreError(self.key_file.parent, error.strerror) from error
        return cipher.encrypt(secret.encode()).decode()

    def unseal(self, sealed: str) -> str | None:
        """None if the key that sealed it is lost."""
        try:
            cipher = self._cipher()
            return cipher.decrypt(sealed).decode() if cipher else None
        except (InvalidToken, OSError):
            return None

    def _cipher(self) -> Fernet | None:
        try:
            return Fernet(self.key_file.read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def _new_cipher(self) -> Fernet:
        key = Fernet.generate_key()
        # A temporary file has mode 0600 from the start, and is never seen half-written.
        with tempfile.NamedTemporaryFile(dir=self.key_file.parent, delete=False) as file:
            file.write(key)
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(self.key_file)
        return Fernet(key)
