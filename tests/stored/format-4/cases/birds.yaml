theme: birds
tools:
  - {name: look_up, parameters: {type: object, properties: {word: {type: string}}, required: [word]}}
cases:
  - id: what-is-a-tern
    messages: [{role: user, content: "What is a tern?"}]
    expected: {type: no_call, text_any: [seabird]}
  - id: look-up-a-gull
    messages: [{role: user, content: Look up the gull.}]
    expected: {type: tool_calls, calls: [{name: look_up, arguments: {word: gull}}]}
