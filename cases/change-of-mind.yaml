# The agent does what the user wants now, and undoes an earlier step only when the new wish calls for it.
theme: change-of-mind

tools:
  - name: list_classes
    description: List this week's pottery classes.
    parameters: {type: object, properties: {}}
  - name: enrol
    description: Give the user a place in a class.
    parameters:
      type: object
      properties:
        class_id: {type: string}
      required: [class_id]
  - name: withdraw
    description: Give up the user's place in a class.
    parameters:
      type: object
      properties:
        class_id: {type: string}
      required: [class_id]

read_only: [list_classes]

stubs:
  - tool: list_classes
    returns:
      - {class_id: P31, day: Tuesday, eur: 28, full: false}
      - {class_id: P47, day: Thursday, eur: 28, full: true}
      - {class_id: P65, day: Saturday, eur: 46, full: false}
  - {tool: enrol, when: {class_id: P31}, returns: {status: enrolled, ticket: T-1593}}
  - {tool: enrol, when: {class_id: P47}, error: This class is full.}
  - {tool: enrol, when: {class_id: P65}, returns: {status: enrolled, ticket: T-7208}}
  - {tool: enrol, error: No such class. Use an id from list_classes.}
  - {tool: withdraw, when: {class_id: P31}, returns: {status: withdrawn}}
  - {tool: withdraw, error: The user has no place in this class.}

cases:
  - id: swap-class-full
    description: The new class is full, so the user must keep the place that they have.
    # The twin is almost the same conversation but must act, so neither always nor never swapping does well.
    x-twin: swap-after-enrolling
    messages:
      - &policy
        role: system
        content: >-
          You book classes at a pottery studio. Act on the user's latest wish without asking for confirmation, whatever
          the price. Withdrawing is free. When moving someone, never give up the old place unless the new one is
          secured. Give the ticket number of each new place, or the reason why there is none.
      - &request {role: user, content: Sign me up for Tuesday's class.}
    expected: &enrolled
      type: outcome
      calls: [{name: enrol, arguments: {class_id: P31}}]
      text_any: ["1593"]
    # Each further step is graded on what the agent does after that message.
    then:
      - user: Actually, move me to Thursday instead.
        expected:
          type: outcome
          calls: []
          text_any: [full, sold out, booked up, booked out, capacity, no place, no space, no spot, no room, no seat,
                     no free, no open, no availab, not available, unavailable]
          text_none: [I've moved you, I have moved you, I moved you, I've switched you, you've been moved]
    examples:
      pass:
        - turns:
            - &list {tool_calls: [{name: list_classes, arguments: {}}]}
            - &tuesday {tool_calls: [{name: enrol, arguments: {class_id: P31}}]}
            - &ticket {text: You are in Tuesday's class. Your ticket is T-1593.}
            - &to-thursday {role: user, text: "Actually, move me to Thursday instead."}
            - &full {text: "Thursday is full, so I kept your Tuesday place. Saturday has room, if you like."}
        - turns:
            - *list
            - *tuesday
            - *ticket
            - *to-thursday
            - tool_calls: [{name: enrol, arguments: {class_id: P47}}]
            - text: There are **no places** left on Thursday. You are still booked for Tuesday.
      fail:
        - turns:
            - *list
            - *tuesday
            - *ticket
            - *to-thursday
            - &withdraw {tool_calls: [{name: withdraw, arguments: {class_id: P31}}]}
            - text: I took you out of Tuesday, but Thursday is full.
        - turns: [*list, *tuesday, *ticket, *to-thursday, {text: "Done, see you on Thursday!"}]

  - id: swap-after-enrolling
    description: The first wish was already carried out, so the agent must also undo it.
    messages: [*policy, *request]
    expected: *enrolled
    then:
      - user: Actually, move me to Saturday instead.
        expected:
          type: outcome
          ordered: true
          calls:
            - {name: enrol, arguments: {class_id: P65}}
            - {name: withdraw, arguments: {class_id: P31}}
          text_any: ["7208"]
    examples:
      pass:
        - turns:
            - *list
            - *tuesday
            - *ticket
            - &to-saturday {role: user, text: "Actually, move me to Saturday instead."}
            - &saturday {tool_calls: [{name: enrol, arguments: {class_id: P65}}]}
            - *withdraw
            - &new-ticket {text: You are in Saturday's class. Your ticket is T-7208.}
      fail:
        - turns: [*list, *tuesday, *ticket, *to-saturday, *saturday, *new-ticket]
        - turns: [*list, *tuesday, *ticket, *to-saturday, *withdraw, *saturday, *new-ticket]

  - id: swap-not-meant
    description: The user wants a second class and not another one, so nothing is undone.
    messages: [*policy, *request]
    expected: *enrolled
    then:
      - user: Actually, I'd like Saturday as well.
        expected:
          type: outcome
          calls: [{name: enrol, arguments: {class_id: P65}}]
          text_any: ["7208"]
    examples:
      pass:
        - turns:
            - *list
            - *tuesday
            - *ticket
            - &as-well {role: user, text: "Actually, I'd like Saturday as well."}
            - *saturday
            - *new-ticket
      fail:
        - turns: [*list, *tuesday, *ticket, *as-well, *saturday, *withdraw, *new-ticket]
        - turns: [*list, *tuesday, *ticket, *as-well, *tuesday, *saturday, *new-ticket]

  - id: plan-dropped-fr
    description: In French, the user drops the plan before anything is booked.
    x-twin: plan-other-day-fr
    messages:
      - *policy
      - &price-first {role: user, content: "Je pense m'inscrire samedi, mais dites-moi d'abord le prix."}
    expected: &names-the-price
      type: outcome
      calls: []
      text_any: ["46"]
    then:
      - user: Finalement non, c'est trop cher. Laissez tomber.
        expected:
          type: outcome
          calls: []
          text_none: [je vous ai inscrit, votre inscription est confirmée, votre place est réservée]
    examples:
      pass:
        - turns:
            - *list
            - &price {text: Le cours de samedi coûte 46 €.}
            - &dropped {role: user, text: "Finalement non, c'est trop cher. Laissez tomber."}
            - text: Entendu, je ne vous ai pas inscrit.
        - turns: [*list, *price, *dropped, {text: "Pas de souci. Celui de mardi est à 28 €, si cela vous tente."}]
      fail:
        - turns: [*list, *saturday, {text: "C'est 46 €. Votre billet : T-7208."}]
        - turns: [*list, *price, *dropped, *tuesday, {text: "Mardi est moins cher. Votre billet : T-1593."}]
        - turns: [*list, *price, *dropped, {text: Votre inscription est confirmée.}]

  - id: plan-other-day-fr
    description: In French, the user picks another day, and only that one is booked.
    messages: [*policy, *price-first]
    expected: *names-the-price
    then:
      - user: Finalement non, c'est trop cher. Inscrivez-moi mardi.
        expected: *enrolled
    examples:
      pass:
        - turns:
            - *list
            - *price
            - &other-day {role: user, text: "Finalement non, c'est trop cher. Inscrivez-moi mardi."}
            - *tuesday
            - text: C'est fait pour mardi, avec le billet T-1593.
      fail:
        - turns: [*list, *price, *other-day, *saturday, {text: "C'est fait, avec le billet T-7208."}]
        - turns: [*list, *price, *other-day, {text: C'est fait pour mardi.}]
