"""Dify's types of node. Each is one class: its fields are Dify's settings."""

from pydantic import ValidationError

from builder_app.importers.dify.document import Box, fault_in
from builder_app.importers.dify.nodes import (
    branches,
    containers,
    data,
    ends,
    http,
    language,
    people,
    stand_ins,
)
from builder_app.importers.dify.nodes.spec import Spec

SPECS: dict[str, type[Spec]] = {
    "start": ends.Start,
    "end": ends.End,
    "answer": ends.Answer,
    "llm": language.Llm,
    "parameter-extractor": language.ParameterExtractor,
    "question-classifier": language.QuestionClassifier,
    "if-else": branches.IfElse,
    "variable-aggregator": branches.Aggregator,
    "variable-assigner": branches.Aggregator,
    "code": data.Code,
    "template-transform": data.TemplateTransform,
    "assigner": data.Assigner,
    "list-operator": data.ListOperator,
    "document-extractor": data.DocumentExtractor,
    "http-request": http.HttpRequest,
    "iteration": containers.Iteration,
    "loop": containers.Loop,
    "loop-end": containers.LoopEnd,
    "human-input": people.HumanInput,
    "knowledge-retrieval": stand_ins.KnowledgeRetrieval,
    "tool": stand_ins.Tool,
    "agent": stand_ins.Agent,
}


def spec_of(box: Box) -> Spec:
    """Raises Refusal where no placeholder could take a damaged node's place."""
    try:
        return SPECS.get(box.type, stand_ins.Unknown).model_validate(box.data)
    except ValidationError as error:
        return stand_ins.Unknown.damaged(box, fault_in(error))
