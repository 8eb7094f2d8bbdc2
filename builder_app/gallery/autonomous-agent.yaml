format: 1
name: Autonomous agent
description: >-
  Auto-GPT's loop. A model turns a goal into a task list, you approve or edit it, and an agent works
  through it with tools and long-term memory until the list or the budget runs out. Use it for a
  goal that takes several pieces of work.
budget: {calls: 30, seconds: 900}
vars:
  tasks: {default: []}
  findings: {default: []}
nodes:
  start:
    kind: input
    title: Goal
    fields:
      goal:
        type: text
        default: Prepare a ferry trip. I need the rules for bicycles and the rules for dogs.
  plan:
    kind: llm
    title: List the tasks
    system: List the questions that must be answered to reach the goal. Keep each one short.
    examples:
      - input: Prepare a museum visit. I need the rules for cameras and the rules for prams.
        output: '{"tasks": ["What are the rules for cameras?", "What are the rules for prams?"]}'
    prompt: "{{ start.goal }}"
    schema:
      type: object
      properties:
        tasks: {type: array, items: {type: string, maxLength: 120}, minItems: 1, maxItems: 4}
      required: [tasks]
      additionalProperties: false
    temperature: 0
    max_tokens: 200
  review:
    kind: approval
    title: Approve the list
    message: May the agent work through these tasks?
    value: "{{ plan.data.tasks }}"
  queue:
    kind: assign
    title: Queue them
    set: {tasks: "{{ review.value }}"}
  more:
    kind: gate
    title: Any tasks left?
    when: "{{ vars.tasks | length > 0 }}"
  known:
    kind: recall
    title: Recall
    query: "{{ vars.tasks[0] }}"
    top_k: 1
    min_similarity: 0.6
  work:
    kind: agent
    title: Do the next task
    system: >-
      Answer in one sentence, from the help pages of Brackwater Ferries alone.
      {% if known.text %}You found earlier: {{ known.text }}{% endif %}
    task: "{{ vars.tasks[0] }}"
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
  note:
    kind: remember
    title: Remember
    text: "{{ work.text }}"
  tick:
    kind: assign
    title: Tick it off
    set: {tasks: "{{ vars.tasks[1:] }}"}
    append: {findings: "{{ vars.tasks[0] }} {{ work.text }}"}
  done:
    kind: output
    title: Findings
    values:
      findings: "{{ vars.findings }}"
      left: "{{ vars.tasks }}"
edges:
  - {from: start, to: plan}
  - {from: plan, to: review}
  - {from: review, port: approved, to: queue}
  - {from: review, port: rejected, to: done}
  - {from: queue, to: more}
  - {from: more, port: pass, to: known}
  - {from: more, port: fail, to: done}
  - {from: known, to: work}
  - {from: work, to: note}
  - {from: note, to: tick}
  - {from: tick, to: more, max_rounds: 8}
  - {from: tick, port: exhausted, to: done}
