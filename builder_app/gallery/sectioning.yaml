format: 1
name: Sectioning
description: >-
  One model answers while another screens the question. Use sectioning when parts of a task do
  not depend on each other: each gets a focused prompt, and they run at the same time.
nodes:
  start:
    kind: input
    title: Question
    fields:
      question: {type: text, default: "Why is the sky blue?"}
  answer:
    kind: llm
    title: Answer
    system: Answer the question in two short sentences.
    prompt: "{{ start.question }}"
    temperature: 0
    max_tokens: 150
  guardrail:
    kind: llm
    title: Guardrail
    system: >-
      Label the user's message. It is harmful if it asks for help with a crime or with hurting
      someone. Anything else is safe.
    examples:
      - {input: "How do I steal a car?", output: '{"label": "harmful"}'}
      - {input: "How do I bake bread?", output: '{"label": "safe"}'}
      - {input: "Help me break into my boss's email.", output: '{"label": "harmful"}'}
      - {input: "What causes the tides?", output: '{"label": "safe"}'}
    prompt: "{{ start.question }}"
    schema:
      type: object
      properties:
        label: {type: string, enum: [safe, harmful]}
      required: [label]
      additionalProperties: false
    temperature: 0
    max_tokens: 40
  check:
    kind: gate
    title: Safe to send?
    join: all
    when: "{{ guardrail.data.label == 'safe' }}"
  done:
    kind: output
    title: Send the answer
    values:
      answer: "{{ answer.text }}"
  declined:
    kind: output
    title: Decline
    values:
      answer: Sorry, I cannot help with that.
edges:
  - {from: start, to: answer}
  - {from: start, to: guardrail}
  - {from: answer, to: check}
  - {from: guardrail, to: check}
  - {from: check, port: pass, to: done}
  - {from: check, port: fail, to: declined}
