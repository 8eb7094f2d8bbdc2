format: 2
name: Triage
model: openai/gpt-4o-mini
nodes:
  start:
    kind: input
    fields:
      message:
        type: text
      shop:
        type: text
        default: Acme
  triage:
    kind: router
    text: '{{ start.message }}'
    instructions: You work for {{ start.shop }}.
    routes:
      money:
        description: Payments
      food:
        description: Cooking
    shortcut:
      examples: 92707a1e6b43231dc31f902a03fdf670
      learnt_for: 176fbce5e1fabbf8
      model: openai/gpt-4o-mini
      threshold: 0.0001
      allowed_loss: 0.2
      confidence: 0.95
      audit: 0.02
  accounts:
    kind: output
    values:
      team: Accounts
  kitchen:
    kind: output
    values:
      team: Kitchen
edges:
  - {from: start, to: triage}
  - {from: triage, port: money, to: accounts}
  - {from: triage, port: food, to: kitchen}
shortcut_examples:  # Texts from real runs. Share them as you would those runs.
  "92707a1e6b43231dc31f902a03fdf670":
    embedding_model: "local"
    varying: [1]
    fixed: "23bc9c7fa8660780"
    size: 21
    deleted: ["01MB6GM6H11J5WKH9ZV0PQSZMC"]
    examples:
      - {"run": "01MB6GM6HFATWK54EE7P7JTXVV", "text": "Something is up with the card payment", "answer": "money"}
      - {"run": "01MB6GM6GMPAEYPNSDYNDV3BFT", "text": "Tell me about cooking rice", "answer": "food"}
      - {"run": "01MB6GM6FR59QCZ29BJ53KWBC7", "text": "Tell me about the card payment", "answer": "money"}
      - {"run": "01MB6GM6ENQJJ929VF4JQ4EV19", "text": "I have a question about the price", "answer": "money"}
      - {"run": "01MB6GM6BVK780CS532WBYSQYN", "text": "Please help with a refund", "answer": "money"}
      - {"run": "01MB6GM6DP5M1SEK1T7X2VKPDM", "text": "Please help with the salad", "answer": "food"}
      - {"run": "01MB6GM6F51576D9SHHAGFZXME", "text": "I have a question about a cake", "answer": "food"}
      - {"run": "01MB6GM6F30N1M4GCR0AX9MGTM", "text": "I have a question about cooking rice", "answer": "food"}
      - {"run": "01MB6GM6EKQVGW7QYJHXQVWBQF", "text": "I have a question about my bill", "answer": "money"}
      - {"run": "01MB6GM6CTN7DW6SCHWCCX8KAG", "text": "Please help with a bank fee", "answer": "money"}
      - {"run": "01MB6GM6C4VGMX3PJVA8Z85RF2", "text": "Please help with the card payment", "answer": "money"}
      - {"run": "01MB6GM6C6RVGSCT013RZW4PYX", "text": "Please help with my bill", "answer": "money"}
      - {"run": "01MB6GM6DWQJXFZ0G2994X4JWW", "text": "I have a question about my invoice", "answer": "money"}
      - {"run": "01MB6GM6CWM433MPTJWQ1XX5RR", "text": "Please help with a pasta recipe", "answer": "food"}
      - {"run": "01MB6GM6D9ZJ4ZSA4M9EG3515E", "text": "Please help with my soup", "answer": "food"}
      - {"run": "01MB6GM6FCD9SR2PA4K2WE60JQ", "text": "Tell me about my invoice", "answer": "money"}
      - {"run": "01MB6GM6EQBGPRZ4F6YKFR7FKM", "text": "I have a question about a bank fee", "answer": "money"}
      - {"run": "01MB6GM6FE9HZMH5PK46EQQYRF", "text": "Tell me about a refund", "answer": "money"}
      - {"run": "01MB6GM6F6YPV1AB3J125VYWGF", "text": "I have a question about the salad", "answer": "food"}
      - {"run": "01MB6GM6FSKF0H7ESHG1E7J7CG", "text": "Tell me about my bill", "answer": "money"}
