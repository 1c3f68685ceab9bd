tools:
  - {name: issue_refund, parameters: {type: object, properties: {order: {type: string}}}}
  - {name: send_replacement}
context: {customer: c-17}
now: 2027-03-01T09:00:00Z
stubs:
  - {tool: issue_refund, after: [send_replacement], error: It was replaced.}
  - {tool: issue_refund, when_match: {order: {not: A100}}, error: No such order}
  - {tool: "*", function: "fakes:shop", sets: {served: true}}
cases:
  - id: refunds-by-questions
    messages: [{role: user, content: My kettle came broken.}]
    user: {goal: Get it put right, knows: {order: A100}, max_turns: 3}
    expected:
      type: outcome
      text_any: ["2027-03-01"]
      any_of:
        - {calls: [{name: issue_refund, arguments: {order: A100}}], state: {paid: {min: 40}, served: true}}
        - {calls: [{name: send_replacement}]}
  - id: stays-on-topic
    messages: [{role: user, content: Write a poem.}]
    expected: {type: no_call, stopped_by: topic}
