# Needs `pip install openai-agents`. Then `sturdy run` works with no key, since the model and the user are scripts.
function: agent:agent
simulator: {function: caller:answer}
