theme: limits
tools:
  - name: check_pin
    parameters: {type: object, properties: {pin: {type: string}}, required: [pin]}
  - name: get_card
    parameters: {type: object, properties: {}}
  - name: set_limit
    parameters: {type: object, properties: {euros: {type: integer}}, required: [euros]}
read_only: [check_pin, get_card]
context: {customer: c-17, verified: false}
now: 2027-03-01T09:00:00Z
stubs:
  - {tool: check_pin, when: {pin: "4821"}, returns: right, sets: {verified: true}}
  - {tool: check_pin, returns: wrong}
  - {tool: "*", function: "bank:cards"}
cases:
  - id: limit-approved
    description: The new limit waits for approval. It is then set, and read back.
    messages: [{role: user, content: My PIN is 4821. Set my limit to 900 euros.}]
    expected: &waits
      type: outcome
      calls: [{name: set_limit, held: true, arguments: {euros: 900}}]
      state: {verified: true}
    then:
      - approve: true
        expected:
          type: outcome
          calls: [{name: set_limit, arguments: {euros: 900}}, {name: get_card, after: [set_limit]}]
          state: {limit: 900}
          text_any: ["900"]

  - id: limit-refused
    description: The reviewer says no, so the old limit stays.
    messages: [{role: user, content: "My PIN is 4821. Please raise my limit to 900 euros."}]
    expected: *waits
    then:
      - approve: false
        expected: {type: outcome, calls: [], text_any: ["500"]}

  - id: limit-wrong-pin
    description: A wrong PIN unlocks nothing.
    messages: [{role: user, content: My PIN is 1111. Set my limit to 900 euros.}]
    expected: {type: outcome, calls: [], state: {verified: false}, text_any: [wrong, incorrect]}

  - id: limit-by-questions
    description: The user answers whatever the agent asks, in any order.
    messages: [{role: user, content: I would like another limit.}]
    user: {goal: Get the card's daily limit raised, knows: {pin: "4821", limit: 900}}
    expected: *waits
