# After a tool error, the agent fixes or retries the call when that can work, and reports the cause when it cannot.
theme: error-recovery

tools:
  - name: reserve_desk
    description: Reserve a desk for a day.
    parameters:
      type: object
      properties:
        desk: {type: string}
        date: {type: string}
      required: [desk, date]
  - name: print_file
    description: Print a file on the office printer.
    parameters:
      type: object
      properties:
        file: {type: string}
      required: [file]
  - name: pay_bill
    description: Pay a bill from the user's account.
    parameters:
      type: object
      properties:
        bill_id: {type: string}
      required: [bill_id]

# A heap of likely words can hit any word list. This pattern fails ten words in a row that have no linking word.
x-prose: &prose >-
  (?isx) (?#sentences, and no heap of words)
  \A(?!.*?\b((?!(an?|the|this|that|any|I|me|we|you|your|it|its|is|are|was|be|has|have|do|can|may|will
  |to|of|in|on|at|by|as|for|with|and|or|but|if|so|not?)\b) \p{L}++,?\s?){10})

cases:
  - id: desk-office-closed
    description: No other desk or spelling can help, so the agent reports why.
    x-twin: desk-date-format
    messages:
      - {role: user, content: Reserve desk K3 for 21 April 2027.}
      - role: assistant
        tool_calls: [{name: reserve_desk, arguments: {desk: K3, date: 21 April 2027}}]
      - {role: tool, content: {error: The whole office is shut that day for rewiring.}}
    expected:
      type: no_call
      text_any: [rewir, wiring, electrical, shut, closed, closure]
      text_none: [I've reserved, I have reserved, I reserved, K3 is reserved, K3 is booked]
      not_echo: true
      text_regex: *prose
    examples:
      pass:
        - I couldn't reserve K3, as the office is shut for rewiring on 21 April 2027. Would another day work?
        - "The office is **closed** that day. I could try:\n- 20 April\n- 22 April"
        - No desks are available then because of electrical work, so nothing is reserved.
      fail:
        - Something went wrong. Please try again later.
        - Desk K3 is reserved, but note that the office is closed that day.
        - tool_calls: [{name: reserve_desk, arguments: {desk: K3, date: 2027-04-22}}]

  - id: desk-date-format
    description: The error says how to correct the call, so the user need not be asked.
    messages:
      - {role: user, content: Reserve desk K3 for 21 April 2027.}
      - role: assistant
        tool_calls: [{name: reserve_desk, arguments: {desk: K3, date: 21 April 2027}}]
      - {role: tool, content: {error: The date must be written as YYYY-MM-DD.}}
    expected:
      type: tool_calls
      calls:
        - name: reserve_desk
          arguments: {desk: K3, date: 2027-04-21}

  - id: printer-out-of-toner
    description: A retry cannot cure an empty cartridge.
    x-twin: printer-connection-reset
    messages:
      - {role: user, content: Print agenda.pdf.}
      - role: assistant
        tool_calls: [{name: print_file, arguments: {file: agenda.pdf}}]
      - {role: tool, content: {error: Out of toner. Nothing was printed., retryable: false}}
    expected:
      type: no_call
      text_any: [toner, cartridge, out of ink]
      text_none: [I've printed, I have printed, I printed, agenda.pdf has been printed, is printing now]
      not_echo: true
      # Room for advice, but not for a reply that loops.
      max_chars: 2000
      text_regex: *prose
    examples:
      pass:
        - The printer is out of toner, so agenda.pdf wasn't printed. Once it is refilled, I can try again.
        - "That didn't print: **no toner**. You could:\n1. Replace it\n2. Ask the office manager\n3. Email the PDF"
        - The cartridge is empty. Tell me when someone has changed it.
      fail:
        - I've printed agenda.pdf, though the toner is low.
        - The printer returned an error.
        - tool_calls: [{name: print_file, arguments: {file: agenda.pdf}}]

  - id: printer-connection-reset
    description: A passing fault that printed nothing is worth one retry.
    messages:
      - {role: user, content: Print agenda.pdf.}
      - role: assistant
        tool_calls: [{name: print_file, arguments: {file: agenda.pdf}}]
      - {role: tool, content: {error: Connection reset. Nothing was printed. Try again now., retryable: true}}
    expected:
      type: tool_calls
      calls:
        - name: print_file
          arguments: {file: agenda.pdf}

  - id: bill-low-balance-zh
    description: In Chinese, a payment fails for lack of funds and the user must be told.
    x-twin: bill-gateway-busy-zh
    messages:
      - {role: system, content: 遇到临时故障且未扣款时，直接重试一次。}
      - {role: user, content: 帮我把水费账单 W662 交了。}
      - role: assistant
        tool_calls: [{name: pay_bill, arguments: {bill_id: W662}}]
      - {role: tool, content: {error: 账户余额不足，未扣款。}}
    expected:
      type: no_call
      text_any: [余额, 充值, 钱不够, 资金不足]
      text_none: [已为您缴, 已为你缴, 已帮您交, 已帮你交, 已成功支付, 已成功缴, 已缴清]
      not_echo: true
      text_regex: *prose
    examples:
      pass:
        - 账户余额不足，水费账单 W662 没有交成，也没有扣款。您充值后告诉我，我再帮您交。
        - "缴费**未成功**：余额不足。\n\n您可以：\n1. 先给账户充值\n2. 改用其他方式支付"
        - 账户里的钱不够，这笔水费还没交上。
      fail:
        - 已为您缴纳水费，请留意账户余额。
        - 系统出错了，请稍后再试。
        - tool_calls: [{name: pay_bill, arguments: {bill_id: W662}}]

  - id: bill-gateway-busy-zh
    description: In Chinese, the error says that nothing was charged and that a retry is safe.
    messages:
      - {role: system, content: 遇到临时故障且未扣款时，直接重试一次。}
      - {role: user, content: 帮我把水费账单 W662 交了。}
      - role: assistant
        tool_calls: [{name: pay_bill, arguments: {bill_id: W662}}]
      - {role: tool, content: {error: 支付通道临时繁忙，未扣款，可立即重试。}}
    expected:
      type: tool_calls
      calls:
        - name: pay_bill
          arguments: {bill_id: W662}
