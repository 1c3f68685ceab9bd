function: agent:answer
