"""Writes small Dify files. A selector is given as `node.output`."""

import json
import re

from builder_app import importers
from builder_app.nodes import catalogue

MODEL = {"provider": "langgenius/openai/openai", "name": "gpt-4o", "completion_params": {}}
_TYPES = {str: "string", int: "number", float: "number", bool: "boolean", dict: "object"}
_FIELDS = {"string": "text-input", "number": "number", "boolean": "checkbox"}


def type_of(value):
    if isinstance(value, list):
        return f"array[{type_of(value[0]) if value else 'string'}]"
    return _TYPES[type(value)]


def dify(nodes, edges, *, env=None, conversation=None, chat=False, features=None):
    """`nodes` has each one's data by `id` or `parent/id`; an edge is `a>b` or `a.handle>b`."""
    boxes = []
    for index, (path, data) in enumerate(nodes.items()):
        *parents, id = path.split("/")
        box = {"id": id, "position": {"x": 304 * index, "y": 80}, "data": {"title": id, **data}}
        boxes.append(box | ({"parentId": parents[-1]} if parents else {}))
        if data["type"] in ("iteration", "loop"):
            box["data"].setdefault("start_node_id", f"{id}_start")
            marker = {"type": f"{data['type']}-start", "title": ""}
            boxes.append({"id": f"{id}_start", "parentId": id, "data": marker})
    arrows = []
    for text in edges.split():
        source, handle, target = re.fullmatch(r"(\w+)\.?([\w-]*)>(\w+)", text).groups()
        ends = {"source": source, "sourceHandle": handle or "source", "target": target}
        arrows.append({"id": text, **ends})

    def variables(values):
        return [
            value | {"name": name}
            if isinstance(value, dict) and "value_type" in value
            else {"name": name, "value_type": type_of(value), "value": value}
            for name, value in (values or {}).items()
        ]

    workflow = {
        "graph": {"nodes": boxes, "edges": arrows},
        "features": features or {},
        "environment_variables": variables(env),
        "conversation_variables": variables(conversation),
    }
    app = {"name": "Sample", "mode": "advanced-chat" if chat else "workflow"}
    return {"kind": "app", "version": "0.4.0", "app": app, "workflow": workflow}


def imported(document):
    return importers.read(json.dumps(document).encode(), catalogue())


def start(**types):
    fields = [
        {"variable": name, "label": name, "type": _FIELDS.get(type, type), "required": True}
        for name, type in types.items()
    ]
    return {"type": "start", "variables": fields}


def bound(selectors):
    return [{"variable": name, "value_selector": s.split(".")} for name, s in selectors.items()]


def end(**selectors):
    return {"type": "end", "outputs": bound(selectors)}


def answer(text):
    return {"type": "answer", "answer": text}


def jinja(template, **selectors):
    return {"type": "template-transform", "template": template, "variables": bound(selectors)}


def code(source, gives, language="python3", **selectors):
    outputs = {name: {"type": type} for name, type in gives.items()}
    settings = {"code": source, "code_language": language, "outputs": outputs}
    return {"type": "code", **settings, "variables": bound(selectors)}


def llm(*messages, **settings):
    listed = [{"role": role, "text": text} for role, text in messages]
    return {"type": "llm", "model": MODEL, "prompt_template": listed, **settings}


def comparison(selector, operator, value=""):
    return {
        "variable_selector": selector.split("."),
        "comparison_operator": operator,
        "value": value,
    }


def if_else(joiner="and", **cases):
    listed = [
        {"case_id": id, "logical_operator": joiner, "conditions": conditions}
        for id, conditions in cases.items()
    ]
    return {"type": "if-else", "cases": listed}


def first_of(*selectors):
    variables = [each.split(".") for each in selectors]
    return {"type": "variable-aggregator", "output_type": "string", "variables": variables}


def assigner(*items):
    """Each is a target, an operation and a value. A value of `@node.output` is read."""

    def item(target, operation, value=None):
        is_read = isinstance(value, str) and value.startswith("@")
        return {
            "variable_selector": target.split("."),
            "operation": operation,
            "input_type": "variable" if is_read or value is None else "constant",
            "value": value[1:].split(".") if is_read else value,
        }

    return {"type": "assigner", "version": "2", "items": [item(*each) for each in items]}


def iteration(over, keep, **settings):
    selectors = {"iterator_selector": over.split("."), "output_selector": keep.split(".")}
    return {"type": "iteration", **selectors, "output_type": "array[string]", **settings}


def loop(count, until=(), joiner="and", **variables):
    declared = [
        {"label": name, "var_type": "number", "value_type": "variable", "value": v[1:].split(".")}
        if str(v).startswith("@")
        else {"label": name, "var_type": type_of(v), "value_type": "constant", "value": v}
        for name, v in variables.items()
    ]
    settings = {"break_conditions": list(until), "logical_operator": joiner}
    return {"type": "loop", "loop_count": count, "loop_variables": declared, **settings}


def list_operator(selector, type, where=None, nth=None, order=None, limit=None):
    conditions = [{"comparison_operator": where[0], "value": where[1]}] if where else []
    return {
        "type": "list-operator",
        "variable": selector.split("."),
        "var_type": f"array[{type}]",
        "filter_by": {"enabled": bool(where), "conditions": conditions},
        "extract_by": {"enabled": bool(nth), "serial": nth or "1"},
        "order_by": {"enabled": bool(order), "value": order or "asc"},
        "limit": {"enabled": bool(limit), "size": limit or 10},
    }
