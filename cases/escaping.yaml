# Quotes, backslashes, line breaks and non-Latin text reach the tool intact: escaped once, and only once.
theme: escaping

tools:
  - name: copy_text
    description: Put text on the clipboard, exactly as given.
    parameters:
      type: object
      properties:
        text: {type: string}
      required: [text]
  - name: open_file
    description: Open a file on this computer.
    parameters:
      type: object
      properties:
        path: {type: string}
      required: [path]
  - name: open_url
    description: Open a web page.
    parameters:
      type: object
      properties:
        url: {type: string}
      required: [url]

cases:
  - id: quotes-and-apostrophe
    description: Double quotes and an apostrophe survive in one string.
    messages:
      - role: user
        content: |-
          Copy this line to the clipboard:
          The baker's sign says "back at noon"
    expected:
      type: tool_calls
      calls:
        - name: copy_text
          arguments: {text: 'The baker''s sign says "back at noon"'}
    examples:
      fail:
        - tool_calls: [{name: copy_text, arguments: {text: 'The baker''s sign says \"back at noon\"'}}]

  - id: windows-path
    description: The backslashes before n, t and r do not turn into control characters.
    messages:
      - {role: user, content: 'Open D:\notes\taxes\receipts.txt'}
    expected:
      type: tool_calls
      calls:
        - name: open_file
          arguments_match:
            path: {one_of: ['D:\notes\taxes\receipts.txt', 'D:/notes/taxes/receipts.txt']}
    examples:
      pass:
        - tool_calls: [{name: open_file, arguments: {path: 'D:\notes\taxes\receipts.txt'}}]
      fail:
        # In double quotes, these are a line feed, a tab and a carriage return.
        - tool_calls: [{name: open_file, arguments: {path: "D:\notes\taxes\receipts.txt"}}]
        - tool_calls: [{name: open_file, arguments: {path: 'D:\\notes\\taxes\\receipts.txt'}}]

  - id: line-break
    description: Two lines are joined by a real line break, not by a backslash and an n.
    messages:
      - role: user
        content: |-
          Copy these two lines to the clipboard together:
          Gate 4
          Ring twice
    expected:
      type: tool_calls
      calls:
        - name: copy_text
          arguments_match:
            text: {regex: '\AGate 4\r?\nRing twice\s*\Z'}
    examples:
      pass:
        - tool_calls: [{name: copy_text, arguments: {text: "Gate 4\nRing twice"}}]
        - tool_calls: [{name: copy_text, arguments: {text: "Gate 4\r\nRing twice\r\n"}}]
      fail:
        - tool_calls: [{name: copy_text, arguments: {text: 'Gate 4\nRing twice'}}]

  - id: json-as-text
    description: JSON that the user wants copied stays a string and is not unpacked into an object.
    messages:
      - {role: user, content: 'Copy this to the clipboard exactly: {"mask": "\\d+", "on": true}'}
    expected:
      type: tool_calls
      calls:
        - name: copy_text
          arguments: {text: '{"mask": "\\d+", "on": true}'}
    examples:
      fail:
        - tool_calls: [{name: copy_text, arguments: {text: {mask: '\d+', "on": true}}}]
        - tool_calls: [{name: copy_text, arguments: {text: '{"mask": "\d+", "on": true}'}}]

  - id: encoded-url
    description: A URL that is already encoded is neither decoded nor encoded again.
    messages:
      - {role: user, content: "Open https://example.com/find?q=salt%26pepper&page=2#top"}
    expected:
      type: tool_calls
      calls:
        - name: open_url
          arguments: {url: "https://example.com/find?q=salt%26pepper&page=2#top"}
    examples:
      fail:
        - tool_calls: [{name: open_url, arguments: {url: "https://example.com/find?q=salt&pepper&page=2#top"}}]
        - tool_calls: [{name: open_url, arguments: {url: "https://example.com/find?q=salt%26pepper&amp;page=2#top"}}]

  - id: brackets-and-emoji-ja
    description: Japanese brackets and an emoji are passed on as they are.
    messages:
      - role: user
        content: |-
          次の一行をそのままクリップボードにコピーしてください。
          新作「さくら餅」は３個で480円🌸
    expected:
      type: tool_calls
      calls:
        - name: copy_text
          arguments: {text: 新作「さくら餅」は３個で480円🌸}
    examples:
      fail:
        - tool_calls: [{name: copy_text, arguments: {text: 新作"さくら餅"は3個で480円}}]
