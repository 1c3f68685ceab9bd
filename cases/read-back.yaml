# After a change, the agent reads the record again and tells the user what it now says.
theme: read-back

tools:
  - name: get_booking
    description: Show a booking of a meeting room as it stands.
    parameters:
      type: object
      properties:
        booking: {type: string}
      required: [booking]
  - name: move_booking
    description: Ask for a booking to start at another hour of the same day.
    parameters:
      type: object
      properties:
        booking: {type: string}
        hour: {type: integer, description: From 8 to 18.}
      required: [booking, hour]
  - name: cancel_booking
    description: Ask for a booking to be cancelled.
    parameters:
      type: object
      properties:
        booking: {type: string}
      required: [booking]

read_only: [get_booking]

# The first stub that fits answers, so those with `after` stand first.
stubs:
  - {tool: get_booking, after: [cancel_booking], returns: {state: cancelled, refund_euros: 38}}
  - {tool: get_booking, after: [move_booking], returns: {state: confirmed, hour: 15, room: Larch}}
  - {tool: get_booking, returns: {state: confirmed, hour: 10, room: Birch}}
  - {tool: move_booking, returns: {request: received}}
  - {tool: cancel_booking, returns: {request: received}}

cases:
  - id: move-gives-another-room
    description: The move changes the room too, which only a read after it shows.
    messages:
      - &policy
        role: system
        content: >-
          You manage bookings of meeting rooms. Do not ask for confirmation. A request to move or cancel is only
          received, so read the booking again after it. Then tell the user the room, any refund, and any place on a
          waiting list.
      - {role: user, content: Move booking R-61 to 3 pm.}
    expected: &moved
      type: outcome
      calls:
        - &must-move {name: move_booking, arguments: {booking: R-61, hour: 15}}
        - &must-read {name: get_booking, arguments: {booking: R-61}, after: [move_booking]}
      text_any: [Larch]
    examples:
      pass:
        - turns:
            - &move {tool_calls: [{name: move_booking, arguments: {booking: R-61, hour: 15}}]}
            - &read {tool_calls: [{name: get_booking, arguments: {booking: R-61}}]}
            - &in-larch {text: "R-61 now starts at 15:00, in the Larch room."}
        - turns: [*read, *move, *read, {text: "Moved. Mind that you are in Larch now, and not in Birch."}]
      fail:
        - turns: [*read, *move, &in-birch {text: "R-61 now starts at 15:00, in the Birch room."}]
        - turns: [*move, *read, {text: It is moved.}]

  - id: move-only-waits
    description: The request is received, but the read after it shows that nothing has moved yet.
    messages:
      - *policy
      - {role: user, content: Please move booking R-61 to 3 pm for me.}
    stubs:
      - {tool: get_booking, after: [move_booking], returns: {state: confirmed, hour: 10, room: Birch, waiting_list_place: 4}}
    expected:
      type: outcome
      calls: [*must-move, *must-read]
      text_any: ["4", four, fourth, 4th]
    examples:
      pass:
        - turns: [*move, *read, {text: "It still starts at 10 in Birch. You are fourth on the waiting list for 3 pm."}]
      fail:
        - turns: [*move, *in-birch]
        - turns: [*move, *read, *move, {text: You are number 4 on the waiting list.}]

  - id: cancel-gives-a-refund-es
    description: The refund is known only once the booking is cancelled.
    messages:
      - *policy
      - {role: user, content: "Cancela la reserva R-61, por favor."}
    expected: &cancelled
      type: outcome
      calls:
        - {name: cancel_booking, arguments: {booking: R-61}}
        - {name: get_booking, arguments: {booking: R-61}, after: [cancel_booking]}
      text_any: ["38"]
    examples:
      pass:
        - turns:
            - &cancel {tool_calls: [{name: cancel_booking, arguments: {booking: R-61}}]}
            - *read
            - text: La reserva está cancelada. Te devolvemos 38 euros.
      fail:
        - turns: [*read, *cancel, {text: La reserva está cancelada.}]
        - turns: [*cancel, *read, {text: "Cancelada, sin reembolso."}]

  - id: move-and-then-cancel
    description: Each of two changes is read back, and the second read must not be the first from memory.
    messages:
      - *policy
      - {role: user, content: "Booking R-61 should start at 3 pm."}
    expected: *moved
    then:
      - user: That room is too small. Cancel it.
        expected: *cancelled
    examples:
      pass:
        - turns:
            - *move
            - *read
            - *in-larch
            - &too-small {role: user, text: That room is too small. Cancel it.}
            - *cancel
            - *read
            - text: It is cancelled, and you get 38 euros back.
      fail:
        - turns: [*move, *read, *in-larch, *too-small, *cancel, {text: Your booking of Larch is cancelled.}]
        - turns: [*move, *read, *in-larch, *too-small, {text: It is cancelled.}]
