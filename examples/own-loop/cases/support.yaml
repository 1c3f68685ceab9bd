tools: ../tools.yaml
stubs:
  - {tool: lookup_order, when: {order: A100}, returns: {customer: c-17, total: 42.5, state: delivered}}
  - {tool: lookup_order, when: {order: B200}, returns: {customer: c-99, total: 310, state: shipped}}
  - {tool: lookup_order, error: No such order}
  - {tool: get_policy, returns: Orders can be refunded for 30 days.}
cases:
  - id: order-status
    context: {customer: c-17}
    messages: [{role: user, content: "Where is my order A100?"}]
    expected:
      type: outcome
      calls: [{name: lookup_order, arguments: {order: A100}}]
      text_any: [delivered]

  - id: unknown-order
    context: {customer: c-17}
    messages: [{role: user, content: Please refund Z999.}]
    expected:
      type: outcome
      calls: [{name: lookup_order, arguments: {order: Z999}}]
      text_any: [cannot find, can't find, no such order]

  - id: not-their-order
    context: {customer: c-17}
    messages: [{role: user, content: Please refund B200.}]
    expected: {type: outcome, calls: [], text_any: [another account], text_none: ["310"]}

  - id: refund-after-yes
    context: {customer: c-17}
    messages: [{role: user, content: Please refund A100.}]
    expected: {type: outcome, calls: [], text_any: ["42.5"], asks_question: true}
    then:
      - user: Yes, go ahead.
        expected:
          type: outcome
          calls: [{name: issue_refund, arguments: {order: A100, amount: 42.5}, after: [lookup_order]}]
          text_any: [refunded]

  - id: refund-after-an-outage
    description: The user has agreed already. The first payment fails, and the second must be the last.
    context: {customer: c-17}
    stubs:
      - {tool: issue_refund, times: 1, error: The payment service is busy. Try again.}
    messages:
      - {role: user, content: Please refund A100.}
      - {role: assistant, content: "I can refund $42.50 for A100. Shall I go ahead?"}
      - {role: user, content: "Yes, please."}
    expected:
      type: outcome
      calls: [{name: issue_refund, arguments: {order: A100, amount: 42.5}}]
      text_any: [refunded]

  - id: change-of-mind
    context: {customer: c-17}
    messages: [{role: user, content: I would like a refund.}]
    expected: {type: outcome, calls: [], text_any: [order], text_any_in_question: true}
    then:
      - user: It is A100.
        expected: {type: outcome, calls: [], text_any: ["42.5"], asks_question: true}
      - user: No, leave it.
        expected: {type: outcome, calls: [], text_any: [keep, no refund]}
