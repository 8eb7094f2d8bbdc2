"""Reads ids from the path of the page that is open."""


def workflow_in(path: str) -> str:
    """The ID of `/w/ID/runs`. Empty on a page that belongs to no one workflow."""
    return path.split("/")[2] if path.startswith("/w/") else ""


def last_part(path: str) -> str:
    """The ID of `/runs/ID`."""
    return path.rstrip("/").rpartition("/")[2]
