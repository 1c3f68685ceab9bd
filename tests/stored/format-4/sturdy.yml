command: sh agent.sh
responses: responses.json
repeats: 2
max-increase: {tokens: 0.25}
