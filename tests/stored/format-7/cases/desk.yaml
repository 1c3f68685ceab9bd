tools:
  - {name: lookup_order, parameters: {type: object, properties: {order: {type: string}}}}
  - {name: issue_refund, parameters: {type: object, properties: {order: {type: string}, amount: {type: number}}}}
read_only: [lookup_order]
stubs:
  - {tool: lookup_order, returns: {total: 42.5}}
cases:
  - id: refund-after-yes
    messages: [{role: user, content: Please refund A100.}]
    expected: {type: outcome, text_any: ["42.5"]}
    then:
      - user: Yes, go ahead.
        expected:
          type: outcome
          calls: [{name: issue_refund, arguments: {order: A100, amount: 42.5}}]
          text_any: [refunded]
