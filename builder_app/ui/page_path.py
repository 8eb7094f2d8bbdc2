"""Reads ids from the path of the page that is open."""

import reflex as rx
from reflex.vars import VarData

from builder_app.ui.parts import Text

_WORKFLOW_IN_ADDRESS = rx.Var(
    "routeParams.workflow_id",
    _var_data=VarData(
        imports={"react-router": ["useParams"]}, hooks={"const routeParams = useParams();": None}
    ),
).to(str)


def workflow_address(loaded: Text) -> str:
    """`/w/ID` for links. Until a page has loaded, its state still has the last page's workflow."""
    return f"/w/{_WORKFLOW_IN_ADDRESS | loaded}"


def workflow_in(path: str) -> str:
    """The ID of `/w/ID/runs`. Empty on a page that belongs to no one workflow."""
    return path.split("/")[2] if path.startswith("/w/") else ""


def last_part(path: str) -> str:
    """The ID of `/runs/ID`."""
    return path.rstrip("/").rpartition("/")[2]
