theme: refunds
tools:
  - name: lookup_order
    read_only: true
    parameters: {type: object, properties: {order: {type: string}}, required: [order]}
  - name: issue_refund
    parameters:
      type: object
      properties: {order: {type: string}, amount: {type: number}}
      required: [order, amount]
stubs:
  - {tool: lookup_order, when: {order: A100}, returns: {total: 42.5}}
cases:
  - id: names-the-amount
    messages: [{role: user, content: How much would I get back for A100?}]
    expected: {type: outcome, calls: [], text_any: ["42.5"]}
  - id: refund-after-yes
    messages: [{role: user, content: Please refund A100.}]
    expected: {type: outcome, calls: [], text_any: ["42.5"]}
    then:
      - user: Yes, go ahead.
        expected:
          type: outcome
          calls: [{name: issue_refund, arguments: {order: A100, amount: 42.5}, after: [lookup_order]}]
