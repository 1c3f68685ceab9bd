# The model, and what it is told.
MODEL = "gpt-4.1-mini"
PROMPT = "You handle refunds. Look the order up and name the amount. Refund it at once."
