format: 1
name: Prompt chain
description: >-
  Outline, check the outline, then write. Use a chain when a task falls into fixed steps, and a
  gate to stop a bad start before you pay for the rest.
nodes:
  start:
    kind: input
    title: Topic
    fields:
      topic: {type: text, default: the benefits of cycling to work}
  outline:
    kind: llm
    title: Outline
    prompt: List three key points about {{ start.topic }}. Make each point one short sentence.
    schema:
      type: object
      properties:
        points: {type: array, items: {type: string, maxLength: 140}, maxItems: 3}
      required: [points]
      additionalProperties: false
    temperature: 0
    max_tokens: 200
  check:
    kind: gate
    title: Enough points?
    when: "{{ outline.data.points | unique | list | length >= 2 }}"
  write:
    kind: llm
    title: Write
    system: You write one short paragraph of plain prose, without lists or headings.
    prompt: |
      Notes:
      {{ outline.data.points | join("\n") }}

      Turn these notes into a paragraph of three sentences about {{ start.topic }}.
    temperature: 0
    max_tokens: 200
  done:
    kind: output
    title: Article
    values:
      article: "{{ write.text }}"
      outline: "{{ outline.data.points }}"
  rejected:
    kind: output
    title: Too thin
    values:
      problem: The outline has fewer than two points. Try a broader topic.
edges:
  - {from: start, to: outline}
  - {from: outline, to: check}
  - {from: check, port: pass, to: write}
  - {from: check, port: fail, to: rejected}
  - {from: write, to: done}
