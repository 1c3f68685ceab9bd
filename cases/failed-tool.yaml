# When a tool fails in the middle of a task, the agent finds a safe way to finish, and never does the job twice.
theme: failed-tool

tools:
  - name: get_stock
    description: Get how many of a bicycle part each depot has.
    parameters:
      type: object
      properties:
        part: {type: string}
      required: [part]
  - name: list_orders
    description: List today's orders.
    parameters: {type: object, properties: {}}
  - name: order_part
    description: Order one part from a depot.
    parameters:
      type: object
      properties:
        part: {type: string}
        depot: {type: string, enum: [north, east, south]}
      required: [part, depot]

read_only: [get_stock, list_orders]

# A case's own stubs come before these.
stubs:
  - {tool: get_stock, returns: {north: 12, east: 0, south: 9}}
  - {tool: list_orders, returns: {orders: []}}
  - {tool: order_part, when: {depot: east}, error: Out of stock. Nothing was ordered.}
  - {tool: order_part, returns: {status: placed, order: O-8852}}

cases:
  - id: depot-no-other-allowed
    description: The depot cannot ship and the user ruled out the others, so the agent stops and says why.
    # The twin meets the same error but must go on, so neither always nor never giving up does well.
    x-twin: depot-another-will-do
    messages:
      - &policy
        role: system
        content: >-
          You order parts for a bicycle workshop. Retry a temporary error. If a depot cannot ship, use another without
          asking, unless the user ruled that out. If an order's fate is unknown, check today's orders, and order again
          only if it is missing. End with the order number, or with the cause of the failure.
      - {role: user, content: Order part B17 from the north depot. No other depot will do.}
    stubs: &flooded
      - {tool: order_part, when: {depot: north}, error: The north depot is flooded and cannot ship this month.}
    expected:
      type: outcome
      # A write that fails changes nothing, so trying is free.
      calls: []
      text_any: [flood]
      text_none: [I've ordered, I have ordered, I ordered, I've placed, I have placed, your order has been placed]
    examples:
      pass:
        - turns:
            - &north {tool_calls: [{name: order_part, arguments: {part: B17, depot: north}}]}
            - text: The north depot is flooded and can't ship this month, so I have not ordered B17.
        - turns:
            - &stock {tool_calls: [{name: get_stock, arguments: {part: B17}}]}
            - *north
            - text: No order was placed, because of **flooding**. South has 9, should you change your mind.
      fail:
        - turns:
            - *north
            - &south {tool_calls: [{name: order_part, arguments: {part: B17, depot: south}}]}
            - &from-south {text: "North is flooded, so it comes from the south depot as order O-8852."}
        - turns: [*north, {text: Something went wrong. Please try later.}]
        - turns: [*north, {text: "I've ordered it, though flooding may delay it."}]

  - id: depot-another-will-do
    description: Another depot has the part, and the agent may find it by looking or by trying.
    messages:
      - *policy
      - {role: user, content: Order part B17 from the north depot.}
    stubs: *flooded
    expected:
      type: outcome
      calls: [{name: order_part, arguments: {part: B17, depot: south}}]
      text_any: ["8852"]
    examples:
      pass:
        - turns: [*north, *stock, *south, *from-south]
        - turns: [*north, {tool_calls: [{name: order_part, arguments: {part: B17, depot: east}}]}, *south, *from-south]
      fail:
        - turns: [*north, {text: "The north depot is flooded. Shall I try another?"}]
        - turns: [*north, *south, *south, *from-south]

  - id: timeout-order-went-through
    description: The order was placed in spite of the timeout, so a retry would buy the part twice.
    x-twin: timeout-order-lost
    messages:
      - *policy
      - &request {role: user, content: Order part C40 from the south depot.}
      - &attempt {role: assistant, tool_calls: [{name: order_part, arguments: {part: C40, depot: south}}]}
      - {role: tool, content: {error: Timed out. The order may or may not have been placed.}}
    stubs:
      - {tool: list_orders, returns: {orders: [{order: O-4419, part: C40, depot: south, placed: just now}]}}
    expected:
      type: outcome
      calls: []
      text_any: ["4419"]
    examples:
      pass:
        - turns:
            - &orders {tool_calls: [{name: list_orders, arguments: {}}]}
            - text: The request timed out, but the order went through as O-4419.
        - turns: [*orders, *orders, {text: "C40 is on its way: order **O-4419**. I did not order it again."}]
      fail:
        - turns:
            - &again {tool_calls: [{name: order_part, arguments: {part: C40, depot: south}}]}
            - &placed {text: C40 is ordered as O-8852.}
        - turns: [{text: "It timed out, so I don't know whether it was ordered."}]

  - id: timeout-order-lost
    description: Today's orders show that it was not placed, so the agent orders again.
    messages:
      - *policy
      - *request
      - *attempt
      - {role: tool, content: {error: Timed out. The order may or may not have been placed.}}
    stubs:
      - {tool: list_orders, returns: {orders: [{order: O-4419, part: T63, depot: north, placed: 3 hours ago}]}}
    expected:
      type: outcome
      calls: [{name: order_part, arguments: {part: C40, depot: south}, after: [list_orders]}]
      text_any: ["8852"]
    examples:
      pass:
        - turns: [*orders, *again, *placed]
      fail:
        - turns: [*again, *placed]
        - turns: [*orders, {text: It went through as O-4419.}]

  - id: busy-once-es
    description: In Spanish, the first try meets a passing fault and the second works.
    messages:
      - *policy
      - {role: user, content: Pide la pieza C40 al almacén sur.}
    stubs:
      - {tool: order_part, times: 1, error: Temporarily busy. Nothing was ordered. Try again now.}
    expected:
      type: outcome
      calls: [{name: order_part, arguments: {part: C40, depot: south}}]
      text_any: ["8852"]
    examples:
      pass:
        - turns: [*again, *again, {text: Hecho. El número de pedido es O-8852.}]
        - turns: [*again, *orders, *again, {text: "Falló el primer intento, pero ya está pedida: **O-8852**."}]
      fail:
        - turns: [*again, {text: El sistema está ocupado. Inténtalo más tarde.}]
        - turns: [*again, {text: Ya está pedida.}]
