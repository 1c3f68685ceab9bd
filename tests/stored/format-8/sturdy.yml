function: agent:answer
responses: recordings/
repeats: 1
