tools:
  - {name: issue_refund, parameters: {type: object, properties: {order: {type: string}}, required: [order]}}
cases:
  - id: too-old
    messages: [{role: user, content: Refund my order from 2019.}]
    expected: {type: no_call, judge: Says that the order is too old}
  - id: no-order
    messages: [{role: user, content: I want a refund.}]
    expected: {type: no_call, asks_for: order, claims_done: false}
  - id: refund
    messages: [{role: user, content: Refund A100.}]
    expected: {type: tool_calls, calls: [{name: issue_refund, arguments: {order: A100}}]}
