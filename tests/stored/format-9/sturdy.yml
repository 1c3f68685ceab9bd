function: agent:answer
simulator: {function: "caller:answer"}
responses: recordings/
repeats: 1
