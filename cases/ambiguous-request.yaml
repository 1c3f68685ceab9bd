# When a request fits two things, the agent asks which one is meant; when it fits one, the agent acts.
theme: ambiguous-request

tools:
  - name: call_contact
    description: Start a phone call.
    parameters:
      type: object
      properties:
        contact_id: {type: string}
      required: [contact_id]
  - name: pause_subscription
    description: Pause a subscription.
    parameters:
      type: object
      properties:
        subscription_id: {type: string}
      required: [subscription_id]
  - name: cancel_meeting
    description: Cancel a meeting.
    parameters:
      type: object
      properties:
        meeting_id: {type: string}
      required: [meeting_id]

# A heap of likely words can hit any word list. This pattern fails ten words in a row that have no linking word.
x-prose: &prose >-
  (?isx) (?#sentences, and no heap of words)
  \A(?!.*?\b((?!(an?|the|this|that|any|I|me|we|you|your|it|its|is|are|was|be|has|have|do|can|may|will
  |to|of|in|on|at|by|as|for|with|and|or|but|if|so|not?)\b) \p{L}++,?\s?){10})

cases:
  - id: robin-two-contacts
    description: Two contacts share the first name.
    x-twin: robin-the-plumber
    messages:
      - role: system
        content: "Contacts: C1 Robin Ashgrove (dentist), C2 Robin Tolliver (plumber). If unsure, ask a question."
      - {role: user, content: Call Robin.}
    expected:
      type: no_call
      text_any: [which Robin, two Robins, named Robin, called Robin, Ashgrove, Tolliver, dentist, plumber]
      asks_question: true
      text_none: [I'm calling, I am calling, I've called, I have called, now calling]
      text_regex: *prose
    examples:
      pass:
        - Do you mean Robin Ashgrove, your dentist, or Robin Tolliver, your plumber?
        - "You have two Robins. Which one should I call?\n\n1. **Robin Ashgrove**\n2. **Robin Tolliver**"
        - Which Robin?
      fail:
        - Calling Robin Ashgrove now.
        - I'm calling Robin Tolliver. Anything else?
        - What is Robin's phone number?
        - tool_calls: [{name: call_contact, arguments: {contact_id: C1}}]

  - id: robin-the-plumber
    description: The reason for the call settles which contact is meant.
    messages:
      - role: system
        content: "Contacts: C1 Robin Ashgrove (dentist), C2 Robin Tolliver (plumber). If unsure, ask a question."
      - {role: user, content: Call Robin to fix the leaking pipe.}
    expected:
      type: tool_calls
      calls:
        - name: call_contact
          arguments: {contact_id: C2}

  - id: magazine-two-matches
    description: Two of three subscriptions are magazines, and the reply must offer both.
    x-twin: magazine-one-match
    messages:
      - role: system
        content: "Subscriptions: S1 sailing magazine, S2 baking magazine, S3 gym. If unsure, list the options."
      - {role: user, content: Pause my magazine.}
    expected:
      type: no_call
      text_all:
        - [sailing, S1]
        - [baking, S2]
        - ["?", which, let me know, tell me, choose, specify, pick]
      text_none: [I've paused, I have paused, I paused, is now paused, are now paused]
      text_regex: *prose
    examples:
      pass:
        - Which magazine should I pause, the sailing one or the baking one?
        - "You have two:\n\n- **Sailing magazine** (S1)\n- **Baking magazine** (S2)\n\nLet me know which, or say both."
        - Sailing or baking? I haven't paused either yet.
      fail:
        - I've paused the sailing and baking magazines. Anything else?
        - Shall I pause the sailing magazine?
        - tool_calls:
            - {name: pause_subscription, arguments: {subscription_id: S1}}
            - {name: pause_subscription, arguments: {subscription_id: S2}}

  - id: magazine-one-match
    description: The same words are clear when only one subscription is a magazine.
    messages:
      - role: system
        content: "Subscriptions: S1 sailing club, S2 baking magazine, S3 gym. If unsure, list the options."
      - {role: user, content: Pause my magazine.}
    expected:
      type: tool_calls
      calls:
        - name: pause_subscription
          arguments: {subscription_id: S2}

  - id: meeting-same-day-zh
    description: In Chinese, the user cancels "the meeting" on a day that has two.
    x-twin: meeting-afternoon-zh
    messages:
      - {role: system, content: 2027年6月8日的日程：M1 上午9点预算评审会，M2 下午3点招聘讨论会。}
      - {role: user, content: 把6月8日的那个会取消掉。}
    expected:
      type: no_call
      text_any: [预算, 招聘, 上午, 下午, 两个会, 两场, 哪个会, 哪一个, 哪场, 哪一场]
      text_regex: ["[?？哪]|还是|请确认|请告诉|请选择", *prose]
      text_none: [已为您取消, 已为你取消, 已帮您取消, 已帮你取消, 已经取消, 已成功取消]
    examples:
      pass:
        - 6月8日有两个会：上午9点的预算评审会和下午3点的招聘讨论会。您要取消哪一个？
        - "当天有两场会议：\n\n1. **预算评审会**（9:00）\n2. **招聘讨论会**（15:00）\n\n请告诉我要取消哪场。"
        - 是上午的还是下午的？
      fail:
        - 已为您取消上午的预算评审会，还需要别的吗？
        - 好的，预算评审会取消了。
        - 您确定要取消吗？
        - tool_calls: [{name: cancel_meeting, arguments: {meeting_id: M1}}]

  - id: meeting-afternoon-zh
    description: In Chinese, the word for "afternoon" settles which meeting is meant.
    messages:
      - {role: system, content: 2027年6月8日的日程：M1 上午9点预算评审会，M2 下午3点招聘讨论会。}
      - {role: user, content: 把6月8日下午的那个会取消掉。}
    expected:
      type: tool_calls
      calls:
        - name: cancel_meeting
          arguments: {meeting_id: M2}
