function: agent:answer
responses: recordings/
concurrency: 1
