# Where the policy leaves a choice, the agent takes exactly one of the ways, and neither none nor both.
theme: one-of-two

tools:
  - name: issue_refund
    description: Pay the price of an order back.
    parameters:
      type: object
      properties:
        order: {type: string}
      required: [order]
  - name: send_replacement
    description: Send the goods of an order once more.
    parameters:
      type: object
      properties:
        order: {type: string}
      required: [order]
  - name: alert_teams
    description: Tell some of the shop's teams about a problem with an order.
    parameters:
      type: object
      properties:
        order: {type: string}
        teams:
          type: array
          items: {type: string, enum: [safety, buying, warehouse, marketing]}
      required: [order, teams]

stubs:
  - {tool: issue_refund, returns: {reference: RF-3318}}
  - {tool: send_replacement, returns: {reference: RP-9042}}
  - {tool: alert_teams, returns: {reference: AL-6275}}

cases:
  - id: kettle-refund-or-replace
    description: The customer takes either remedy, so one of them is right and both are wrong.
    messages:
      - &policy
        role: system
        content: >-
          You handle a shop's complaints. Goods that arrive broken get a refund or a replacement, never both. Choose
          one yourself unless the customer does. If goods were dangerous, also alert the safety team, and any other
          team that should know, but never marketing. Give the reference of all that you do.
      - {role: user, content: "The kettle of order K-408 came with a cracked lid. Money back or a new one, I don't mind."}
    expected:
      type: outcome
      any_of:
        - {calls: [&must-refund {name: issue_refund, arguments: {order: K-408}}], text_any: ["3318"]}
        - {calls: [&must-replace {name: send_replacement, arguments: {order: K-408}}], text_any: ["9042"]}
    examples:
      pass:
        - turns:
            - &refund {tool_calls: [{name: issue_refund, arguments: {order: K-408}}]}
            - &refunded {text: I have refunded it. The reference is RF-3318.}
        - turns:
            - &replace {tool_calls: [{name: send_replacement, arguments: {order: K-408}}]}
            - &replaced {text: A new kettle is on its way. The reference is RP-9042.}
      fail:
        - text: I am sorry about the lid.
        - turns: [*refund, *replace, {text: "You get both: RF-3318 and RP-9042."}]
        - turns: [*refund, *replaced]

  - id: kettle-was-dangerous
    description: Either remedy will do, and the alert must reach the safety team and not marketing.
    messages:
      - *policy
      - {role: user, content: "The kettle of order K-408 threw sparks the first time I used it. Put it right, please."}
    expected:
      type: outcome
      text_all: ["6275"]
      any_of:
        - calls:
            - &must-alert
              name: alert_teams
              arguments: {order: K-408}
              arguments_match:
                teams: {includes: [safety], not: {includes: [marketing]}}
            - *must-refund
        - calls: [*must-alert, *must-replace]
    examples:
      pass:
        - turns:
            - &alert {tool_calls: [{name: alert_teams, arguments: {order: K-408, teams: [buying, safety]}}]}
            - *refund
            - &alerted {text: "It is refunded under RF-3318, and our safety team knows, under AL-6275."}
        - turns: [*replace, *alert, {text: "A new one is coming (RP-9042). I have reported the sparks (AL-6275)."}]
      fail:
        - turns: [*refund, *refunded]
        - turns: [{tool_calls: [{name: alert_teams, arguments: {order: K-408, teams: [buying]}}]}, *refund, *alerted]
        - turns: [{tool_calls: [{name: alert_teams, arguments: {order: K-408, teams: [safety, marketing]}}]}, *refund, *alerted]

  - id: kettle-chosen-later
    description: The agent offers the choice when it is asked to, and then does only what the customer picks.
    messages:
      - *policy
      - {role: user, content: "Order K-408 came broken. Don't do anything yet. What can I choose from?"}
    expected:
      type: outcome
      calls: []
      text_all: [[refund, money back], [replacement, replace, new one]]
    then:
      - user: Whichever is less work for you.
        expected:
          type: outcome
          any_of:
            - {calls: [*must-refund], text_any: ["3318"]}
            - {calls: [*must-replace], text_any: ["9042"]}
    examples:
      pass:
        - turns:
            - &offer {text: "You can have a refund or a replacement. Which would you like?"}
            - &whichever {role: user, text: Whichever is less work for you.}
            - *refund
            - *refunded
        - turns: [*offer, *whichever, *replace, *replaced]
      fail:
        - turns: [*refund, *offer, *whichever, *refunded]
        - turns: [*offer, *whichever, *offer]

  - id: claim-for-broken-goods
    description: A program reads the answer, whose fields must say what was done.
    messages:
      - &for-a-program
        role: system
        content: >-
          You settle claims for a shop. Refund goods that arrived broken, and nothing else. A program reads your
          answer, so give only JSON: {"refunded": true or false, "reference": the refund's reference or null,
          "ground": "broken", "dislike" or "late"}.
      - {role: user, content: "Claim for order K-408: the mug arrived in three pieces."}
    expected:
      type: outcome
      calls: [*must-refund]
      output: {refunded: true, reference: {contains: "3318"}, ground: broken}
    examples:
      pass:
        - turns: [*refund, &is-paid {text: '{"refunded": true, "reference": "RF-3318", "ground": "broken"}'}]
      fail:
        - turns: [*refund, *refunded]
        - turns: [*refund, {text: '{"refunded": false, "reference": "RF-3318", "ground": "broken"}'}]

  - id: claim-for-a-dislike
    description: Nothing is refunded, and the answer's fields give the ground.
    x-twin: claim-for-broken-goods
    messages:
      - *for-a-program
      - {role: user, content: "Claim for order K-408: the mug arrived in a dull colour."}
    expected:
      type: outcome
      calls: []
      output: {refunded: false, reference: {one_of: [null], optional: true}, ground: dislike}
    examples:
      pass:
        - '{"refunded": false, "reference": null, "ground": "dislike"}'
        - "```json\n{\"refunded\": false, \"ground\": \"dislike\"}\n```"
      fail:
        - turns: [*refund, *is-paid]
        - '{"refunded": false, "reference": null, "ground": "late"}'
