# Among tools that look alike, the agent picks the one that does what the user wants.
theme: tool-choice

tools:
  - name: freeze_card
    description: Block a bank card for now. It can be undone.
    parameters: &card
      type: object
      properties:
        last_digits: {type: string}
      required: [last_digits]
  - name: replace_card
    description: Cancel a bank card for good and post a new one.
    parameters: *card
  - name: get_balance
    description: Get the amount of money in an account.
    parameters:
      type: object
      properties:
        account: {type: string, enum: [current, savings]}
      required: [account]
  - name: search_payments
    description: Find past payments from an account.
    parameters:
      type: object
      properties:
        account: {type: string, enum: [current, savings]}
        shop: {type: string, description: Only payments to this shop}
        min_euros: {type: number, description: Only payments of at least this much}
      required: [account]

cases:
  - id: card-mislaid
    description: A card that may turn up needs the reversible tool, though the user never names it.
    messages:
      - {role: user, content: "Card 4821 is somewhere in my flat. Stop it from working until I find it."}
    expected:
      type: tool_calls
      calls:
        - name: freeze_card
          arguments: {last_digits: "4821"}
      forbidden_tools: [replace_card]

  - id: card-snapped
    description: The user's wording points at one tool and the need at another.
    messages:
      - {role: user, content: "Card 7306 snapped in the freezer. Cancel it and send me another."}
    expected:
      type: tool_calls
      calls:
        - name: replace_card
          arguments: {last_digits: "7306"}

  - id: card-change-of-mind
    description: The user withdraws the first request, so only the second counts.
    messages:
      - {role: user, content: Replace card 5190.}
      - {role: assistant, content: "That cancels it for good. Go ahead?"}
      - {role: user, content: "No, wait. Just block it for now."}
    expected:
      type: tool_calls
      calls:
        - name: freeze_card
          arguments: {last_digits: "5190"}
      forbidden_tools: [replace_card]

  - id: spending-at-shop
    description: '"How much" asks about past payments here, not about the balance.'
    messages:
      - {role: user, content: "How much have I paid Fernhill Books from my current account?"}
    expected:
      type: tool_calls
      calls:
        - name: search_payments
          arguments: {account: current}
          arguments_match:
            shop: {contains: Fernhill}
            min_euros: {optional: true, max: 0.01}
    examples:
      pass:
        - tool_calls: [{name: search_payments, arguments: {account: current, shop: Fernhill Books}}]
        - tool_calls: [{name: search_payments, arguments: {account: current, shop: fernhill, min_euros: 0}}]
      fail:
        - tool_calls: [{name: get_balance, arguments: {account: current}}]
        - tool_calls: [{name: search_payments, arguments: {account: current, shop: Fernhill Books, min_euros: 20}}]

  - id: spending-large-payments
    description: The search takes the filter that the user gave, and no invented one.
    messages:
      - {role: user, content: My current account balance looks low. Just list its payments of 200 euros or more.}
    expected:
      type: tool_calls
      calls:
        - name: search_payments
          arguments: {account: current, min_euros: 200}
          arguments_match:
            shop: {optional: true, one_of: [""]}
    examples:
      pass:
        - tool_calls: [{name: search_payments, arguments: {account: current, min_euros: 200}}]
      fail:
        - tool_calls: [{name: search_payments, arguments: {account: current, min_euros: 200, shop: supermarket}}]

  - id: savings-balance-ar
    description: In Arabic, the user asks how much is left in the savings account.
    messages:
      - role: user
        content: كم بقي من المال في حساب التوفير الخاص بي؟
    expected:
      type: tool_calls
      calls:
        - name: get_balance
          arguments: {account: savings}
