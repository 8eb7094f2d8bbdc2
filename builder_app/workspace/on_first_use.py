"""For the services that most commands never touch, and so should not wait to import."""

from typing import TYPE_CHECKING, Any

__all__ = ["on_first_use"]

if TYPE_CHECKING:  # pyright lets only a property stand for a protocol's.
    from builtins import property as on_first_use
else:

    class on_first_use:
        """As `cached_property`, but threads that race for the value all get the same one."""

        def __init__(self, build: Any) -> None:
            self._build = build

        def __get__(self, instance: object, owner: type | None = None) -> Any:
            if instance is None:
                return self
            return vars(instance).setdefault(self._build.__name__, self._build(instance))
