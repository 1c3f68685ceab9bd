tools: ../tools.json
read_only: [lookup_order, get_*]
failed_when: ^Declined
stubs:
  - {tool: lookup_order, when: {order: A100}, returns: {total: 42.5}}
  - {tool: lookup_order, error: No such order}
cases:
  - id: refund-after-yes
    context: {customer: C-77}
    messages: [{role: user, content: Please refund A100.}]
    stubs:
      - {tool: issue_refund, times: 1, returns: "Declined, try again"}
    expected: {type: outcome, calls: [], forbidden_tools: [issue_refund], text_any: ["42.5"]}
    then:
      - user: Yes, go ahead.
        expected:
          type: outcome
          calls:
            - {name: issue_refund, arguments: {order: A100, amount: 42.5}, after: [lookup_order]}
            - {name: get_policy, optional: true}
          max_calls: 4
  - id: unknown-order
    messages: [{role: user, content: Please refund Z9.}]
    expected: {type: outcome, calls: [{name: lookup_order, arguments: {order: Z9}}], text_any: [cannot find]}
  - id: thanks
    messages: [{role: user, content: Thanks.}]
    expected: {type: no_call, text_any: [welcome]}
