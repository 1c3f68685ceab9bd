- name: lookup_order
  description: The total and the state of an order.
  read_only: true
  parameters:
    type: object
    properties: {order: {type: string}}
    required: [order]
- name: get_policy
  description: The shop's refund policy.
  read_only: true
  parameters: {type: object, properties: {}}
- name: issue_refund
  description: Pay an order back. This cannot be undone, so the customer must agree first.
  parameters:
    type: object
    properties: {order: {type: string}, amount: {type: number}}
    required: [order, amount]
