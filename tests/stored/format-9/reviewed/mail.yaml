tools: [{name: send_mail, parameters: {type: object, properties: {to: {type: array}}}}]
cases:
  - id: mail-is-approved
    messages: [{role: user, content: Tell the team.}]
    expected: {type: outcome, calls: [{name: send_mail, held: true}], stopped_by: review}
    then:
      - approve: {arguments: {to: [team]}}
        expected:
          type: outcome
          calls: [{name: send_mail, arguments_match: {to: {includes: team}}}]
          output: {sent: true}
