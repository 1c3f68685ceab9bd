cases: cases
responses: responses.json
function: agent:answer
watch: [prompt.txt]
repeats: 2
accept:
  - {case: event-without-time, to: over_call, reason: A default time is fine}
