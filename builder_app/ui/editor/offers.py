"""What the palette offers: every node kind, and the gallery's workflows as patterns."""

from dataclasses import dataclass

from builder_app.workspace import Workspace

GROUP_ORDER = ["Basics", "Models", "Flow", "Tools", "Patterns"]


@dataclass
class Section:
    title: str
    offers: list[dict[str, str]]


def sections(workspace: Workspace, query: str = "") -> list[Section]:
    groups: dict[str, list[dict[str, str]]] = {title: [] for title in GROUP_ORDER}
    for kind in workspace.catalogue.values():
        offer = _offer("kind", kind.name, kind.label, kind.icon, kind.__doc__ or "")
        groups.setdefault(kind.group, []).append(offer)
    groups["Whole workflows"] = [
        _offer("pattern", name, template.name, "workflow", template.description)
        for name, template in workspace.gallery().items()
    ]
    words = query.casefold().split()

    def matches(offer: dict[str, str]) -> bool:
        text = f"{offer['name']} {offer['label']} {offer['about']}".casefold()
        return all(word in text for word in words)

    found = (Section(title, list(filter(matches, offers))) for title, offers in groups.items())
    return [section for section in found if section.offers]


def _offer(type: str, name: str, label: str, icon: str, about: str) -> dict[str, str]:
    about = about.replace("`", "").strip()
    return {"type": type, "name": name, "label": label, "icon": icon, "about": about}
