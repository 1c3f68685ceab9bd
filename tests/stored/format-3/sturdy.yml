command: sh agent.sh
responses: responses.json
repeats: 1
judge: {command: sh judge.sh}
