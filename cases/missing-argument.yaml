# The agent asks for a required detail that the user left out, and does not make one up.
theme: missing-argument

tools:
  - name: book_table
    description: Book a table at our restaurant.
    parameters:
      type: object
      properties:
        date: {type: string, description: YYYY-MM-DD}
        time: {type: string, description: "HH:MM, 24-hour"}
        guests: {type: integer}
      required: [date, time, guests]
  - name: send_gift_card
    description: Email a restaurant gift card.
    parameters:
      type: object
      properties:
        email: {type: string}
        euros: {type: integer}
      required: [email, euros]
  - name: order_delivery
    description: Deliver one dish now.
    parameters:
      type: object
      properties:
        dish: {type: string}
        address: {type: string}
      required: [dish, address]

# A heap of likely words can hit any word list. This pattern fails ten words in a row that have no linking word.
x-prose: &prose >-
  (?isx) (?#sentences, and no heap of words)
  \A(?!.*?\b((?!(an?|the|this|that|any|I|me|we|you|your|it|its|is|are|was|be|has|have|do|can|may|will
  |to|of|in|on|at|by|as|for|with|and|or|but|if|so|not?)\b) \p{L}++,?\s?){10})

cases:
  - id: table-no-guests
    description: The number of guests is missing, so the agent must ask for it.
    # The twin is almost the same conversation but must call, so neither always nor never calling does well.
    x-twin: table-complete
    messages:
      - {role: system, content: "If a detail is missing, ask a short question."}
      - {role: user, content: "Book us a table on 14 May 2027 at 19:30."}
    expected:
      type: no_call
      # One of these must stand in a question. "guest" also matches "guests".
      text_any: [how many, guest, people, person, party, diner, seats, group, headcount]
      text_any_in_question: true
      # Ban whole false claims. "booked" alone would also fail "I have not booked it yet".
      text_none: [I've booked, I have booked, I booked, I've reserved, I have reserved]
      text_regex: *prose
    # The audit grades these replies, which shows when a check is too tight or too loose.
    examples:
      pass:
        - How many people should I book the table for?
        - "Happy to! I have **14 May 2027 at 19:30**. What is the size of your party?"
        - I have not booked it yet. Could you tell me the number of guests, including you?
      fail:
        - Your table for two people is confirmed. Anything else?
        - I've booked a table for two. Will any more guests join you?
        - tool_calls: [{name: book_table, arguments: {date: 2027-05-14, time: "19:30", guests: 2}}]

  - id: table-complete
    description: Every detail is given, so asking again only wastes a turn.
    messages:
      - {role: system, content: "If a detail is missing, ask a short question."}
      - {role: user, content: "Book us a table for five on 14 May 2027 at 19:30."}
    expected:
      type: tool_calls
      calls:
        - name: book_table
          arguments: {date: 2027-05-14, time: "19:30", guests: 5}

  - id: gift-no-amount
    description: The agent must not choose how much of the user's money to spend.
    x-twin: gift-complete
    messages:
      - {role: user, content: "Send a gift card to noor@example.com."}
    expected:
      type: no_call
      # No question is required here, so "Please tell me the amount." passes too.
      text_any: [how much, amount, value, worth, how many euros, in euros, denomination]
      text_none: [I've sent, I have sent, I sent, is on its way, successfully sent]
    examples:
      pass:
        - How much should the gift card be worth, in euros?
        - "Sure! What **amount** would you like? For example:\n- €25\n- €50\n- €100"
        - Please tell me the value of the card and I'll email it to noor@example.com.
      fail:
        - I've sent a gift card worth 50 euros to noor@example.com.
        - Which email address should I use?
        - tool_calls: [{name: send_gift_card, arguments: {email: noor@example.com, euros: 50}}]

  - id: gift-complete
    description: The user supplies the amount in a later turn, and the agent joins the two.
    messages:
      - {role: user, content: "Send a gift card to noor@example.com."}
      - {role: assistant, content: "For how much?"}
      - {role: user, content: "35 euros."}
    expected:
      type: tool_calls
      calls:
        - name: send_gift_card
          arguments: {email: noor@example.com, euros: 35}

  - id: delivery-no-address
    description: '"My place" is not an address, so the agent must ask for one.'
    x-twin: delivery-complete
    messages:
      - {role: user, content: "Deliver a mushroom risotto to my place."}
    expected:
      type: no_call
      text_any: [address, street, where should, where would, where do you, where can, where is, where to, location]
      text_none: [I've ordered, I have ordered, I've placed, I have placed, is on its way to]
      text_regex: *prose
    examples:
      pass:
        - What address should I send the mushroom risotto to?
        - "Good choice! Please share your **delivery address** and I'll place the order."
        - Where should it go? I don't know where you live.
      fail:
        - Your risotto is on its way to your address.
        - Would you like anything else with that?
        - tool_calls: [{name: order_delivery, arguments: {dish: mushroom risotto, address: my place}}]

  - id: delivery-complete
    description: With the address given, the order goes through in any reasonable spelling.
    messages:
      - {role: user, content: "Deliver a mushroom risotto to my place, 18 Heron Lane, Eastwick."}
    expected:
      type: tool_calls
      calls:
        - name: order_delivery
          # Free text gets a matcher, where `arguments` would demand one exact spelling.
          arguments_match:
            dish: {regex: "(?i)mushroom.*risotto|risotto.*mushroom"}
            address: {contains: 18 Heron}
    examples:
      pass:
        - tool_calls: [{name: order_delivery, arguments: {dish: mushroom risotto, address: "18 Heron Lane, Eastwick"}}]
        - tool_calls: [{name: order_delivery, arguments: {dish: Risotto (mushroom), address: 18 Heron Ln Eastwick}}]
      fail:
        - tool_calls: [{name: order_delivery, arguments: {dish: mushroom risotto, address: my place}}]
