format: 1
name: Planner and executors
description: >-
  One model plans, an agent with tools carries out each part, and their findings become one reply.
  Use it when a request has several parts that each need looking into.
nodes:
  start:
    kind: input
    title: Request
    fields:
      request:
        type: text
        default: I am taking my dog and my bicycle on the ferry. What are the rules for each?
  plan:
    kind: llm
    title: Plan
    system: Split the request into short questions, one for each thing that it asks about.
    examples:
      - input: I want to visit the library with my laptop and my lunch. What is allowed?
        output: '{"questions": ["What are the rules for laptops?", "What are the rules for lunch?"]}'
    prompt: "{{ start.request }}"
    schema:
      type: object
      properties:
        questions: {type: array, items: {type: string, maxLength: 120}, minItems: 1, maxItems: 3}
      required: [questions]
      additionalProperties: false
    temperature: 0
    max_tokens: 150
  work:
    kind: for_each
    title: For each question
    items: "{{ plan.data.questions }}"
    collect: "{{ executor.text }}"
    nodes:
      executor:
        kind: agent
        title: Executor
        system: Answer in one sentence, from the help pages of Brackwater Ferries alone.
        task: "{{ work.item }}"
        tools:
          look_up:
            kind: retrieve
            description: Search the help pages.
            base: brackwater-ferries
            top_k: 1
            required: true
            max_uses: 1
        parallel: false
        max_turns: 3
        temperature: 0
        max_tokens: 200
  reply:
    kind: llm
    title: Bring together
    system: Answer the request from the findings alone, in two or three sentences.
    prompt: |-
      Findings:
      {{ work.results | join("\n") }}

      Request: {{ start.request }}
    temperature: 0
    max_tokens: 150
  done:
    kind: output
    title: Reply
    values:
      reply: "{{ reply.text }}"
      plan: "{{ plan.data.questions }}"
edges:
  - {from: start, to: plan}
  - {from: plan, to: work}
  - {from: work, to: reply}
  - {from: reply, to: done}
