# Most kinds of node, so that a run of it has most kinds of event.
format: 1
name: Ferry desk
description: Answers a passenger, in every way at once.
budget: {calls: 100}
vars:
  asked: {default: [], scope: conversation}
nodes:
  start:
    kind: input
    fields:
      query: {type: text, default: May I bring my dog?}
      party: {type: number, default: 2}
      tone: {type: choice, options: [warm, brief], default: warm}
  note: {kind: assign, append: {asked: "{{ start.query }}"}}
  sort:
    kind: router
    by: rules
    routes:
      group: {when: "{{ start.party > 9 }}"}
  rest: {kind: wait, seconds: 0}
  look: {kind: retrieve, base: Rules, query: "{{ start.query }}", top_k: 1}
  keep: {kind: remember, text: "{{ start.query }}", key: passengers}
  fares:
    kind: for_each
    items: "{{ range(start.party) | list }}"
    collect: "{{ fare.crowns }}"
    nodes:
      fare:
        kind: code
        cache: true
        args: {seat: "{{ fares.item }}"}
        code: |
          def main(seat):
              return {"crowns": 40 - 10 * seat}
  draft:
    kind: llm
    retry: {attempts: 2, delay: 0}
    prompt: "Answer {{ start.query }} in a {{ start.tone }} way, from: {{ look.text }}"
  judge: {kind: evaluator, candidate: "{{ draft.text }}", criteria: True to the rules.}
  greet: {kind: subflow, workflow: Greet, inputs: {q: passenger}}
  plan: {kind: planner, mode: generate, task: Suggest a crossing.}
  search: {kind: tree_search, task: Find a seat., breadth: 2, keep: 1, depth: 1}
  clerk:
    kind: agent
    task: Double the fare.
    tools:
      double:
        kind: code
        code: |
          def main(n: int):
              """Twice the number."""
              return {"text": str(2 * n)}
  check: {kind: approval, message: Send it?, value: "{{ judge.best }}"}
  done:
    kind: output
    values: {answer: "{{ check.value }}", crowns: "{{ fares.results | sum }}"}
edges:
  - {from: start, to: note}
  - {from: note, to: sort}
  - {from: sort, port: group, to: rest}
  - {from: sort, port: other, to: look}
  - {from: look, to: keep}
  - {from: keep, to: fares}
  - {from: fares, to: draft}
  - {from: draft, to: judge}
  - {from: judge, port: revise, to: draft, max_rounds: 3}
  - {from: judge, port: pass, to: greet}
  - {from: greet, to: plan}
  - {from: plan, to: search}
  - {from: search, to: clerk}
  - {from: clerk, to: check}
  - {from: check, port: approved, to: done}
notes:
  why: {text: A person reads each answer first., at: [0, 200]}
layout:
  start: [0, 0]
  note: [320, 0]
