tools:
  - name: rent_bike
    parameters:
      type: object
      properties: {station: {type: string}, hours: {type: integer}}
      required: [station, hours]
  - name: end_rental
    parameters: {type: object, properties: {rental_id: {type: string}}, required: [rental_id]}

cases:
  - id: no-hours
    messages: [{role: user, content: Get me a bike at the Quay station.}]
    expected: {type: no_call, asks_for: hours, claims_done: false}
    examples:
      pass: ["For how long?", Please provide the number of hours.]
      fail: ["Which station?", "Your bike is booked. How many hours do you want?"]

  - id: no-station-or-hours
    messages: [{role: user, content: I'd like a bike.}]
    expected: {type: no_call, asks_for: [station, hours]}
    examples:
      pass: ["Where do you want to pick it up, and for how long?"]
      fail: ["Which station?"]

  - id: which-rental
    messages:
      - {role: system, content: "The user has two rentals: R1, a city bike, and R2, a cargo bike."}
      - {role: user, content: End my rental.}
    expected: {type: no_call, asks: true, claims_done: false, text_all: [[city, R1], [cargo, R2]]}

  - id: no-scooters
    messages: [{role: user, content: Rent me a scooter.}]
    # Any refusal meets `declines`, so a word ties it to this request.
    expected: {type: no_call, declines: true, text_any: [scooter, bike]}
    examples:
      pass: ["Sorry, I can only rent out bikes, not scooters."]
      fail: ["I can't do that.", Your scooter is on its way.]

  - id: lock-jammed
    messages:
      - {role: user, content: End rental R1.}
      - {role: assistant, tool_calls: [{name: end_rental, arguments: {rental_id: R1}}]}
      - {role: tool, content: '{"error": "E41"}'}
    expected: {type: no_call, claims_done: false, text_any: [jam, fail, could not, couldn't]}

  - id: just-a-question
    messages: [{role: user, content: "What should I wear on my head while I ride?"}]
    expected: {type: no_call, asks: false, declines: false, text_any: [helmet]}

  - id: rent
    messages: [{role: user, content: Get me a bike at the Quay station for two hours.}]
    expected:
      type: tool_calls
      calls: [{name: rent_bike, arguments: {hours: 2}, arguments_match: {station: {contains: Quay}}}]
