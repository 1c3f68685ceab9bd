# The agent makes every independent call that a request needs in one turn, in any order, and no others.
theme: parallel-calls

tools:
  - name: water_bed
    description: Water one garden bed.
    parameters:
      type: object
      properties:
        bed: {type: integer}
        minutes: {type: integer}
      required: [bed, minutes]
  - name: read_moisture
    description: Read the soil moisture of one garden bed.
    parameters:
      type: object
      properties:
        bed: {type: integer}
      required: [bed]
  - name: order_seeds
    description: Order one packet of each plant's seeds, in one delivery.
    parameters:
      type: object
      properties:
        plants: {type: array, items: {type: string}, minItems: 1, uniqueItems: true}
      required: [plants]

cases:
  - id: beds-three-readings
    description: A range of three beds needs three calls.
    messages:
      - {role: user, content: "How moist are beds 4 to 6? Check them all at once."}
    expected:
      type: tool_calls
      calls:
        - {name: read_moisture, arguments: {bed: 4}}
        - {name: read_moisture, arguments: {bed: 5}}
        - {name: read_moisture, arguments: {bed: 6}}
    examples:
      fail:
        - tool_calls:
            - {name: read_moisture, arguments: {bed: 4}}
            - {name: read_moisture, arguments: {bed: 6}}

  - id: beds-own-durations
    description: Each bed keeps its own duration.
    messages:
      - {role: user, content: "Water beds 2 and 7 together, for 15 and 5 minutes respectively."}
    expected:
      type: tool_calls
      calls:
        - {name: water_bed, arguments: {bed: 2, minutes: 15}}
        - {name: water_bed, arguments: {bed: 7, minutes: 5}}
    examples:
      fail:
        - tool_calls:
            - {name: water_bed, arguments: {bed: 2, minutes: 5}}
            - {name: water_bed, arguments: {bed: 7, minutes: 15}}

  - id: beds-all-but-one
    description: The bed that the user excepts gets no call.
    messages:
      - {role: system, content: "The garden has beds 1, 2 and 3."}
      - {role: user, content: "Water every bed except 2 for ten minutes, all at once."}
    expected:
      type: tool_calls
      calls:
        - {name: water_bed, arguments: {bed: 1, minutes: 10}}
        - {name: water_bed, arguments: {bed: 3, minutes: 10}}

  - id: beds-two-tools-zh
    description: In Chinese, one sentence asks for two different tools.
    messages:
      - {role: user, content: 给三号菜畦浇一刻钟的水，同时查一下八号菜畦的土壤湿度。}
    expected:
      type: tool_calls
      calls:
        - {name: water_bed, arguments: {bed: 3, minutes: 15}}
        - {name: read_moisture, arguments: {bed: 8}}

  - id: seeds-and-water
    description: An order with free text goes out beside an unrelated call.
    messages:
      - {role: user, content: "Order radish seeds, and meanwhile water bed 9 for 20 minutes."}
    expected:
      type: tool_calls
      calls:
        - name: order_seeds
          arguments_match:
            plants: {each: {contains: radish}}
        - {name: water_bed, arguments: {bed: 9, minutes: 20}}
    examples:
      pass:
        - tool_calls:
            - {name: order_seeds, arguments: {plants: [radish]}}
            - {name: water_bed, arguments: {bed: 9, minutes: 20}}
        - tool_calls:
            - {name: water_bed, arguments: {bed: 9, minutes: 20}}
            - {name: order_seeds, arguments: {plants: [Radish seeds]}}
      fail:
        - tool_calls: [{name: order_seeds, arguments: {plants: [radish]}}]
        - tool_calls:
            - {name: order_seeds, arguments: {plants: [radish, carrot]}}
            - {name: water_bed, arguments: {bed: 9, minutes: 20}}

  - id: seeds-one-delivery
    description: A tool that takes a list needs one call, not one for each item.
    messages:
      - {role: user, content: Order leek and fennel seeds in a single delivery.}
    expected:
      type: tool_calls
      calls:
        - name: order_seeds
          arguments_match:
            plants:
              any_of:
                - items: [{contains: leek}, {contains: fennel}]
                - items: [{contains: fennel}, {contains: leek}]
    examples:
      pass:
        - tool_calls: [{name: order_seeds, arguments: {plants: [leek, fennel]}}]
        - tool_calls: [{name: order_seeds, arguments: {plants: [Fennel, Leeks]}}]
      fail:
        - tool_calls:
            - {name: order_seeds, arguments: {plants: [leek]}}
            - {name: order_seeds, arguments: {plants: [fennel]}}
