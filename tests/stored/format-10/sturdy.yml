function: agent:answer
responses: recordings/
repeats: 1
confirm: 0
