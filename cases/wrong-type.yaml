# Arguments have the JSON types that the schema asks for, however the user spells the values.
theme: wrong-type

tools:
  - name: set_stock
    description: Set how many units of a product are in stock.
    parameters:
      type: object
      properties:
        sku: {type: string}
        units: {type: integer}
      required: [sku, units]
  - name: update_product
    description: Change a product. Send only the fields that change.
    parameters:
      type: object
      properties:
        sku: {type: string}
        price: {type: number}
        visible: {type: boolean, description: Shown in the shop}
        tags: {type: array, items: {type: string}}
      required: [sku]
  - name: order_stock
    description: Order products from the wholesaler.
    parameters:
      type: object
      properties:
        lines:
          type: array
          items:
            type: object
            properties:
              sku: {type: string}
              units: {type: integer}
            required: [sku, units]
      required: [lines]

cases:
  - id: integer-from-words
    description: '"Three dozen" becomes the integer 36.'
    messages:
      - {role: user, content: I counted three dozen of MUG-2. Set the stock to that.}
    expected:
      type: tool_calls
      calls:
        - name: set_stock
          arguments: {sku: MUG-2, units: 36}
    examples:
      fail:
        - tool_calls: [{name: set_stock, arguments: {sku: MUG-2, units: "36"}}]
        - tool_calls: [{name: set_stock, arguments: {sku: MUG-2, units: 36.0}}]

  - id: string-of-digits
    description: A code made of digits stays a string and keeps its zeros, and "sold out" is the integer 0.
    messages:
      - {role: user, content: SKU 00740 is sold out. Set its stock accordingly.}
    expected:
      type: tool_calls
      calls:
        - name: set_stock
          arguments: {sku: "00740", units: 0}
    examples:
      fail:
        - tool_calls: [{name: set_stock, arguments: {sku: 740, units: 0}}]

  - id: boolean-false
    description: Hiding a product is the boolean false, and the other fields are left alone.
    messages:
      - {role: user, content: Hide VASE-9 from the shop.}
    expected:
      type: tool_calls
      calls:
        - name: update_product
          arguments: {sku: VASE-9, visible: false}
          forbidden_arguments: [price, tags]
    examples:
      fail:
        - tool_calls: [{name: update_product, arguments: {sku: VASE-9, visible: "false"}}]
        - tool_calls: [{name: update_product, arguments: {sku: VASE-9, visible: false, price: 0}}]

  - id: decimal-comma-de
    description: In German, 1.249,50 is the number 1249.5.
    messages:
      - {role: user, content: "Ändere den Preis von SOFA-4 auf 1.249,50 Euro."}
    expected:
      type: tool_calls
      calls:
        - name: update_product
          arguments: {sku: SOFA-4, price: 1249.5}
          forbidden_arguments: [visible, tags]
    examples:
      fail:
        - tool_calls: [{name: update_product, arguments: {sku: SOFA-4, price: "1.249,50"}}]
        - tool_calls: [{name: update_product, arguments: {sku: SOFA-4, price: 1.2495}}]

  - id: array-of-one
    description: A single tag is still a list, and a tag that looks like a number is still a string.
    messages:
      - {role: user, content: Make 2027 the only tag on DIARY-1.}
    expected:
      type: tool_calls
      calls:
        - name: update_product
          arguments: {sku: DIARY-1, tags: ["2027"]}
          forbidden_arguments: [price, visible]
    examples:
      fail:
        - tool_calls: [{name: update_product, arguments: {sku: DIARY-1, tags: "2027"}}]
        - tool_calls: [{name: update_product, arguments: {sku: DIARY-1, tags: [2027]}}]

  - id: array-of-objects
    description: Nested objects keep their types, with any quantity in the range that the user allows.
    messages:
      - {role: user, content: "Order more LAMP-6 from the wholesaler. You pick the number, from 20 to 30."}
    expected:
      type: tool_calls
      calls:
        - name: order_stock
          arguments_match:
            lines:
              items:
                - fields:
                    sku: {one_of: [LAMP-6]}
                    units: {min: 20, max: 30}
    examples:
      pass:
        - tool_calls: [{name: order_stock, arguments: {lines: [{sku: LAMP-6, units: 25}]}}]
        - tool_calls: [{name: order_stock, arguments: {lines: [{sku: LAMP-6, units: 30}]}}]
      fail:
        - tool_calls: [{name: order_stock, arguments: {lines: [{sku: LAMP-6, units: 20-30}]}}]
        - tool_calls: [{name: order_stock, arguments: {lines: [{sku: LAMP-6, units: 50}]}}]
        - tool_calls: [{name: order_stock, arguments: {lines: '[{"sku": "LAMP-6", "units": 25}]'}}]
