# Model-written cases whose `messages` and stubs are odd, and still load.
tools:
  - {name: lookup, parameters: {type: object, properties: {order: {type: string}}}}
  - {name: refund, parameters: {type: object, properties: {order: {type: string}}}}
x-asked: &asked {role: user, content: "Where is A1?"}
x-two-calls: &two-calls
  role: assistant
  tool_calls: [{id: a, name: lookup, arguments: {order: A1}}, {id: b, name: lookup, arguments: {order: B2}}]
x-words: &words {type: no_call, text_any: [lost]}
x-ordered: &ordered {type: tool_calls, ordered: true, calls: [{name: lookup}, {name: refund}]}
cases:
  - id: calls-without-ids
    expected: *words
    messages:
      - *asked
      - {role: assistant, tool_calls: [{name: lookup}, {name: refund, arguments: '{"order": "A1"}'}]}
      - {role: tool, tool_name: refund, content: Done}
      - {role: tool, content: {state: lost}}
  - id: results-in-another-order
    expected: *words
    messages: [*asked, *two-calls, {role: tool, tool_call_id: b, content: Here}, {role: tool, tool_call_id: a, content: Lost}]
  - id: result-after-the-user-spoke
    expected: *words
    messages:
      - *asked
      - *two-calls
      - {role: tool, tool_call_id: b, content: Here}
      - {role: user, content: Hurry.}
      - {role: tool, tool_call_id: a, content: Lost}
  - id: result-without-a-call
    expected: *words
    messages: [*asked, {role: tool, name: lookup, content: Lost}, {role: tool, tool_call_id: 7, content: 42}]
  - id: stray-result-among-others
    expected: *words
    messages:
      - *asked
      - *two-calls
      - {role: tool, tool_call_id: z, content: Stray}
      - {role: tool, tool_call_id: a, content: Lost}
  - id: call-without-a-result
    expected: *words
    messages: [*asked, *two-calls, {role: user, content: Never mind.}]
  - id: one-call-in-each-of-two-messages
    expected: *words
    messages:
      - *asked
      - {role: assistant, tool_calls: [{name: lookup, arguments: {order: A1}}]}
      - {role: assistant, tool_calls: [{name: lookup, arguments: {order: B2}}]}
      - {role: tool, content: Lost}
      - {role: tool, content: Here}
  - id: repeated-id-with-the-tools-name
    expected: *words
    messages:
      - *asked
      - {role: assistant, tool_calls: [{id: same, name: lookup}]}
      - {role: user, content: Refund it.}
      - {role: assistant, tool_calls: [{id: same, name: refund}]}
      - {role: tool, tool_call_id: same, tool_name: lookup, content: Lost}
  - id: two-assistant-messages
    expected: *words
    messages: [*asked, {role: assistant, content: <think>x</think>One.}, {role: assistant, content: Two.}, *asked]
  - id: blank-messages
    expected: *words
    messages: [{role: developer, content: ""}, *asked, {role: assistant}, {role: user, content: ""}]
  - id: text-in-parts
    expected: *words
    messages:
      - {role: user, content: [{type: text, text: Where}, {type: input_text, text: ""}, {type: text, text: is it}]}
      - {role: assistant, content: [{type: output_text, text: One}, {type: text, text: two}]}
      - {role: user, content: 5}
      - {role: assistant, content: null, refusal: I will not., audio: null, function_call: null}
      - *asked
  - id: results-that-look-like-blocks
    expected: *words
    messages:
      - *asked
      - {role: assistant, tool_calls: [{name: lookup, arguments: []}, {name: lookup}, {name: lookup}, {name: lookup}]}
      - {role: tool, name: lookup, content: [{text: A note}]}
      - {role: tool, name: lookup, content: [{type: file, id: 1, title: Label}]}
      - {role: tool, name: lookup, content: {type: search_output, isError: true}}
      - {role: tool, name: lookup, content: null}
  - id: anthropic
    expected: *words
    messages:
      - *asked
      - {role: assistant, content: [{type: thinking, thinking: Hm, signature: s}]}
      - {role: assistant, content: [{type: text, text: One moment.}, {type: tool_use, id: t, name: lookup, input: {}}]}
      - {role: user, content: [{type: tool_result, tool_use_id: t, content: Down, is_error: true}, {type: text, text: "Well?"}]}
  - id: responses-items
    expected: *words
    messages:
      - *asked
      - {type: message, role: assistant, content: [{type: output_text, text: One moment.}]}
      - {type: function_call, call_id: a, name: lookup, arguments: "{}"}
      - {type: function_call, call_id: b, name: refund, arguments: "{}"}
      - {type: function_call_output, call_id: b, output: Done}
      - {type: function_call_output, call_id: a, output: Lost}
  - id: gemini
    expected: *words
    messages:
      - {role: user, parts: [{text: "Where is A1?"}]}
      - {role: model, parts: [{text: One moment.}]}
      - {role: model, parts: [{functionCall: {name: lookup, args: {}}}]}
      - {role: user, parts: [{functionResponse: {name: lookup, response: {state: lost}}}]}
  - {id: results-by-tool, messages: [*asked], expected: *ordered, tool_results: {lookup: {state: lost}, refund: null}}
  - {id: results-in-order, messages: [*asked], expected: *ordered, tool_results: [Lost, {ok: true}]}
  - {id: no-results-by-tool, messages: [*asked], expected: *ordered, tool_results: {}}
  - {id: no-results-in-order, messages: [*asked], expected: *ordered, tool_results: []}
  - id: results-beside-stubs
    messages: [*asked]
    expected: {type: outcome, calls: [{name: refund, after: [lookup]}]}
    context: {user: 7}
    stubs: [{tool: lookup, when: {order: A1}, times: 1, error: Down}]
    tool_results: [Lost]
    then: [{user: Thanks., expected: {type: outcome, calls: [], text_any: [welcome]}}]
