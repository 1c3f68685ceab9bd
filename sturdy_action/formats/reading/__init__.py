"""What the formats share: messages, their blocks and calls, in every spelling."""
