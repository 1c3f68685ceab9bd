tools:
  - {name: lookup_order, parameters: {type: object, properties: {order: {type: string}}}}
  - {name: issue_refund, parameters: {type: object, properties: {order: {type: string}, amount: {type: number}}}}
read_only: [lookup_order]
stubs:
  - {tool: lookup_order, when: {order: A100}, returns: {total: 42.5}}
  - {tool: lookup_order, error: Not found}
cases:
  - id: names-the-amount
    messages: [{role: user, content: Please refund A100.}]
    expected: {type: outcome, text_any: ["42.5"]}
  - id: unknown-order
    messages: [{role: user, content: Please refund B200.}]
    expected: {type: outcome, text_any: [cannot find]}
