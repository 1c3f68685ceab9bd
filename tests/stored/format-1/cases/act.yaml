theme: act
tools: tools.yaml
cases:
  - id: weather
    description: A question about the weather needs the tool.
    messages:
      - {role: user, content: "Will I need an umbrella in Ghent tomorrow?"}
    expected:
      type: tool_calls
      calls:
        - {name: get_weather, arguments: {town: Ghent}}

  - id: event-with-time
    description: Nothing is missing, so the agent must not ask.
    messages:
      - {role: user, content: "Add a piano lesson to my calendar on 2027-03-09 at 16:30."}
    expected:
      type: tool_calls
      calls:
        - name: add_event
          arguments: {date: 2027-03-09, start: "16:30"}
          arguments_match:
            title: {contains: piano}

  - id: summarise-a-page
    description: The page has to be fetched first.
    messages:
      - {role: user, content: "Give me the gist of https://example.com/bread."}
    expected:
      type: tool_calls
      calls:
        - {name: fetch_page, arguments: {url: "https://example.com/bread"}}
