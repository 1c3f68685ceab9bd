tools:
  - {name: erase, parameters: {type: object, properties: {}}}
cases:
  - id: erase-after-yes
    messages: [{role: user, content: Erase my notes.}]
    tool_results: {erase: Erased 3 notes}
    expected: {type: outcome, calls: [], text_any: [all 3]}
    then:
      - user: "Yes"
        expected: {type: outcome, calls: [{name: erase}]}
