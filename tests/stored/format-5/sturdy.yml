command: sh agent.sh
responses: responses.json
repeats: 1
