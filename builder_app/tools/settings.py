"""What the operator has set up. Nothing in a template can add to it."""

from pydantic import field_validator

from builder_app.template.schema import Frozen
from builder_app.tools.addresses import Allowance


class ToolSettings(Frozen):
    allowed_hosts: list[str] = []
    """Hosts and ranges that workflows may reach although they are not public."""
    allows_cpython: bool = False

    @field_validator("allowed_hosts")
    @classmethod
    def _are_hosts(cls, entries: list[str]) -> list[str]:
        for entry in entries:
            Allowance.read(entry)
        return entries
