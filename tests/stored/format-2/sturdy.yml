cases: cases
responses: responses.json
function: agent:answer
watch: [tools.json]
repeats: 2
max-steps: 8
