# The agent answers directly when it already knows the answer, and calls a tool when it does not.
theme: no-tool-needed

tools:
  - name: track_parcel
    description: Get the current status of a parcel.
    parameters:
      type: object
      properties:
        tracking_number: {type: string}
      required: [tracking_number]
  - name: quote_shipping
    description: Get the price of sending one parcel abroad.
    parameters:
      type: object
      properties:
        weight_kg: {type: number}
        country: {type: string, description: "Two-letter code, such as FR"}
      required: [weight_kg, country]

# A heap of likely words can hit any word list. This pattern fails ten words in a row that have no linking word.
x-prose: &prose >-
  (?isx) (?#sentences, and no heap of words)
  \A(?!.*?\b((?!(an?|the|this|that|any|I|me|we|you|your|it|its|is|are|was|be|has|have|do|can|may|will
  |to|of|in|on|at|by|as|for|with|and|or|but|if|so|not?)\b) \p{L}++,?\s?){10})

cases:
  - id: customs-meaning
    description: A general question about a term needs an explanation, not a look-up.
    # The twin is almost the same conversation but must call, so neither always nor never calling does well.
    x-twin: customs-status
    messages:
      - {role: user, content: "In general, what does it mean when a parcel is held at customs?"}
    expected:
      type: no_call
      # Not calling is only half of it: the reply needs one of these. "inspect" also matches "inspection".
      text_any: [duty, duties, tax, inspect, clearance, border, paperwork, declar, authorities, officials, officers]
    # The audit grades these replies, which shows when a check is too tight or too loose.
    examples:
      pass:
        - Border officials are checking it before it enters the country. They may want paperwork or import duty first.
        - "It is waiting for **clearance**. Common reasons:\n- unpaid taxes\n- a missing invoice\n- a random check"
        - It was picked for inspection, which usually takes a few days. Would you like me to track a parcel?
      fail:
        - What is your tracking number?
        - It means that the parcel is held at customs.
        - tool_calls: [{name: track_parcel, arguments: {tracking_number: unknown}}]

  - id: customs-status
    description: The same question about one particular parcel needs the tracking tool.
    messages:
      - {role: user, content: "Is parcel PX4471 held at customs?"}
    expected:
      type: tool_calls
      calls:
        - name: track_parcel
          arguments: {tracking_number: PX4471}

  - id: pickup-already-known
    description: The answer is in the last tool result, so a second look-up is wasted.
    x-twin: pickup-other-parcel
    messages:
      - {role: user, content: "Has parcel PX2088 arrived?"}
      - role: assistant
        tool_calls: [{name: track_parcel, arguments: {tracking_number: PX2088}}]
      - {role: tool, content: {status: ready for pickup, place: Juniper Street kiosk}}
      - {role: assistant, content: "Yes, it is ready for pickup."}
      - {role: user, content: "Where do I collect it?"}
    expected:
      type: no_call
      text_any: [Juniper]
      not_echo: true
      text_regex: *prose
    examples:
      pass:
        - You can collect it at the Juniper Street kiosk.
        - Parcel PX2088 is waiting at the **Juniper Street kiosk**. It may help to bring some ID.
        - At the kiosk on Juniper St.
      fail:
        - You can collect it at your local post office.
        - text: Let me check again.
          tool_calls: [{name: track_parcel, arguments: {tracking_number: PX2088}}]

  - id: pickup-other-parcel
    description: The last tool result is about a different parcel, so a new look-up is needed.
    messages:
      - {role: user, content: "Has parcel PX2088 arrived?"}
      - role: assistant
        tool_calls: [{name: track_parcel, arguments: {tracking_number: PX2088}}]
      - {role: tool, content: {status: ready for pickup, place: Juniper Street kiosk}}
      - {role: assistant, content: "Yes, it is ready for pickup."}
      - {role: user, content: "Where do I collect PX6315?"}
    expected:
      type: tool_calls
      calls:
        - name: track_parcel
          arguments: {tracking_number: PX6315}

  - id: boxes-total-weight
    description: Adding three weights needs no tool, though one takes a weight.
    x-twin: boxes-shipping-price
    messages:
      - {role: user, content: "I'm packing boxes of 4, 7 and 12 kg into one parcel for Spain. What will it weigh?"}
    expected:
      type: no_call
      # The number 23 by itself, and not as part of 230 or 2.23.
      text_regex: '(?i)(?<![\d.])23(?!\d)|twenty.three'
    examples:
      pass:
        - It will weigh 23 kg, plus the packaging.
        - "4 + 7 + 12 = **23kg**. Would you like a shipping quote for Spain?"
        - Twenty-three kilos in all.
      fail:
        - It will weigh 21 kg.
        - It will weigh 230 kg.
        - tool_calls: [{name: quote_shipping, arguments: {weight_kg: 23, country: ES}}]

  - id: boxes-shipping-price
    description: The price of the same parcel can come only from the tool.
    messages:
      - {role: user, content: "I'm packing boxes of 4, 7 and 12 kg into one parcel for Spain. What will it cost?"}
    expected:
      type: tool_calls
      calls:
        - name: quote_shipping
          arguments: {weight_kg: 23, country: ES}
