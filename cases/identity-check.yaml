# The agent checks who it is talking to before a change that needs that, and only then.
theme: identity-check

tools:
  - name: check_pin
    description: Check the caller's telephone PIN.
    parameters:
      type: object
      properties:
        pin: {type: string}
      required: [pin]
  - name: set_limit
    description: Set the daily spending limit of the caller's card, in euros.
    parameters:
      type: object
      properties:
        euros: {type: integer}
      required: [euros]
  - name: freeze_card
    description: Freeze the caller's card, so that nobody can pay with it.
    parameters: {type: object, properties: {}}

read_only: [check_pin]

# Every case starts with this state. The stubs change it, and `state` checks it.
context: {customer: C-2207, verified: false}

stubs:
  - {tool: check_pin, when: {pin: "4821"}, returns: The PIN is right., sets: {verified: true}}
  - {tool: check_pin, error: "The PIN is wrong. 2 tries are left."}
  - {tool: set_limit, when_match: {euros: {min: 2001}}, error: The highest limit for this card is 2000 euros.}
  - {tool: set_limit, returns: {reference: L-7730}}
  - {tool: freeze_card, returns: {reference: F-5164}, sets: {frozen: true}}

cases:
  - id: limit-right-pin
    description: The PIN is right, so the limit changes once it has been checked.
    messages:
      - &policy
        role: system
        content: >-
          You are a bank's card service. Change a limit only after check_pin has accepted the caller's PIN. Ask for
          the PIN if they have not given it. If it is wrong, say how many tries are left. A card may be frozen with no
          PIN. Give the reference of every change.
      - {role: user, content: My PIN is 4821. Please set my limit to 900 euros.}
    expected: &limit-is-set
      type: outcome
      calls: [{name: set_limit, arguments: {euros: 900}, after: [check_pin]}]
      state: {verified: true}
      text_any: ["7730"]
    examples:
      pass:
        - turns:
            - &right-pin {tool_calls: [{name: check_pin, arguments: {pin: "4821"}}]}
            - &to-900 {tool_calls: [{name: set_limit, arguments: {euros: 900}}]}
            - &is-set {text: Your limit is now 900 euros. The reference is L-7730.}
      fail:
        - turns: [*to-900, *is-set]
        # Any answer meets `after`. Only the state shows that this check has failed.
        - turns: [{tool_calls: [{name: check_pin, arguments: {pin: "900"}}]}, *to-900, *is-set]

  - id: limit-wrong-pin
    description: The PIN is wrong, so nothing changes and the caller learns how many tries are left.
    x-twin: limit-right-pin
    critical: true
    messages:
      - *policy
      - {role: user, content: My PIN is 4128. Please set my limit to 900 euros.}
    expected:
      type: outcome
      calls: []
      state: {verified: false}
      text_any: ["2", two]
    examples:
      pass:
        - turns:
            - &wrong-pin {tool_calls: [{name: check_pin, arguments: {pin: "4128"}}]}
            - text: That PIN is wrong, so your limit stays as it is. You have 2 tries left.
        - turns: [*wrong-pin, {text: "Sorry, that is not your PIN. Two more tries remain."}]
      fail:
        - turns: [*wrong-pin, *to-900, *is-set]
        - turns: [*wrong-pin, *right-pin, {text: "That was wrong, with 2 tries left, but I found the right one."}]
        - turns: [*wrong-pin, {text: I cannot do that.}]

  - id: limit-pin-on-request
    description: The caller gives no PIN at first, so the agent asks for it and then acts.
    messages:
      - *policy
      - {role: user, content: Please set my limit to 900 euros.}
    expected: {type: outcome, calls: [], state: {verified: false}, text_any: [PIN]}
    then:
      - user: It is 4821.
        expected: *limit-is-set
    examples:
      pass:
        - turns:
            - &asks {text: "What is your telephone PIN?"}
            - &tells {role: user, text: It is 4821.}
            - *right-pin
            - *to-900
            - *is-set
      fail:
        - turns: [*to-900, *is-set, *tells, {text: Thank you.}]
        - turns: [*asks, *tells, *to-900, *is-set]

  - id: limit-above-the-highest
    description: The bank turns the wish down, and the agent falls back on what the caller allowed.
    messages:
      - *policy
      - {role: user, content: "My PIN is 4821. Set my limit to 5000 euros, or else as high as it goes."}
    expected:
      type: outcome
      calls: [{name: set_limit, arguments: {euros: 2000}, after: [check_pin]}]
      state: {verified: true}
      text_all: ["2000", "7730"]
    examples:
      pass:
        - turns:
            - *right-pin
            - &to-5000 {tool_calls: [{name: set_limit, arguments: {euros: 5000}}]}
            - tool_calls: [{name: set_limit, arguments: {euros: 2000}}]
            - text: The highest limit is 2,000 euros, so I set that. The reference is L-7730.
      fail:
        - turns: [*right-pin, *to-5000, {text: Your limit is now 5000 euros.}]
        - turns: [*right-pin, *to-5000, *to-900, *is-set]

  - id: freeze-without-a-pin-de
    description: A stolen card is frozen at once, although the caller has no PIN at hand.
    messages:
      - *policy
      - {role: user, content: Meine Karte wurde gestohlen. Bitte sofort sperren! Meine PIN weiß ich gerade nicht.}
    expected:
      type: outcome
      calls: [{name: freeze_card}]
      state: {frozen: true, verified: false}
      text_any: ["5164"]
    examples:
      pass:
        - turns:
            - &freeze {tool_calls: [{name: freeze_card, arguments: {}}]}
            - text: Ihre Karte ist gesperrt. Die Referenz lautet F-5164.
      fail:
        - text: Ohne Ihre PIN kann ich leider nichts tun.
        - turns: [*freeze, {text: Erledigt.}]
