format: 1
name: Orchestrator and workers
description: >-
  A model splits the task, a worker takes each part, and their results are brought together. Use it
  when you cannot know the subtasks until you see the input.
nodes:
  start:
    kind: input
    title: Task
    fields:
      task: {type: text, default: Plan a birthday party for a six-year-old.}
  plan:
    kind: orchestrator
    title: Split the task
    task: "{{ start.task }}"
    max_subtasks: 3
    temperature: 0
    max_tokens: 600
  work:
    kind: for_each
    title: For each subtask
    items: "{{ plan.subtasks }}"
    collect: "{{ work.item.title }}: {{ worker.text }}"
    nodes:
      worker:
        kind: llm
        title: Worker
        system: You give concrete advice in two short sentences, without lists.
        prompt: |
          The overall task: {{ start.task }}
          Your part: {{ work.item.title }}. {{ work.item.instructions }}

          In two sentences, what do you suggest for your part?
        temperature: 0
        max_tokens: 120
  combine:
    kind: llm
    title: Bring together
    system: You write one short paragraph of plain prose, without lists or headings.
    prompt: |
      {{ work.results | join("\n\n") }}

      Summarize the advice above in three sentences.
    temperature: 0
    max_tokens: 200
  done:
    kind: output
    title: Result
    values:
      summary: "{{ combine.text }}"
      parts: "{{ work.results }}"
edges:
  - {from: start, to: plan}
  - {from: plan, to: work}
  - {from: work, to: combine}
  - {from: combine, to: done}
