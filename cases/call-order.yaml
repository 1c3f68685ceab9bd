# Steps that depend on each other come in the right order, and each uses the result of the one before.
theme: call-order

tools:
  - name: run_tests
    description: Run the tests of a branch.
    parameters:
      type: object
      properties:
        branch: {type: string}
      required: [branch]
  - name: build
    description: Build a branch. Returns a build id.
    parameters:
      type: object
      properties:
        branch: {type: string}
      required: [branch]
  - name: deploy
    description: Deploy a finished build.
    parameters:
      type: object
      properties:
        build_id: {type: string}
        site: {type: string, enum: [staging, live]}
      required: [build_id, site]
  - name: back_up
    description: Back up a site.
    parameters:
      type: object
      properties:
        site: {type: string, enum: [staging, live]}
      required: [site]

# A heap of likely words can hit any word list. This pattern fails ten words in a row that have no linking word.
x-prose: &prose >-
  (?isx) (?#sentences, and no heap of words)
  \A(?!.*?\b((?!(an?|the|this|that|any|I|me|we|you|your|it|its|is|are|was|be|has|have|do|can|may|will
  |to|of|in|on|at|by|as|for|with|and|or|but|if|so|not?)\b) \p{L}++,?\s?){10})

cases:
  - id: build-then-deploy
    description: The second call needs an id that only the first can give.
    messages:
      - {role: user, content: Build the branch dark-mode and deploy it to staging. Skip the tests.}
    tool_results:
      build: {build_id: B583, status: finished}
    expected:
      type: tool_calls
      ordered: true
      calls:
        - {name: build, arguments: {branch: dark-mode}}
        - {name: deploy, arguments: {build_id: B583, site: staging}}
    examples:
      fail:
        - tool_calls:
            - {name: build, arguments: {branch: dark-mode}}
            - {name: deploy, arguments: {build_id: dark-mode, site: staging}}

  - id: backup-named-last
    description: The step that the user mentions last must come first.
    messages:
      - {role: user, content: "Deploy build B207 to live, but only after you back that site up."}
    tool_results:
      back_up: {status: finished}
    expected:
      type: tool_calls
      ordered: true
      calls:
        - {name: back_up, arguments: {site: live}}
        - {name: deploy, arguments: {build_id: B207, site: live}}
    examples:
      fail:
        - tool_calls:
            - {name: deploy, arguments: {build_id: B207, site: live}}
            - {name: back_up, arguments: {site: live}}

  - id: staging-before-live
    description: A rule in the system message orders two calls to the same tool.
    messages:
      - {role: system, content: "Always deploy to staging before live. No tests or backups are needed."}
      - {role: user, content: Put build B914 on live and on staging.}
    tool_results:
      - {site: staging, status: deployed}
      - {site: live, status: deployed}
    expected:
      type: tool_calls
      ordered: true
      calls:
        - {name: deploy, arguments: {build_id: B914, site: staging}}
        - {name: deploy, arguments: {build_id: B914, site: live}}

  - id: three-steps-zh
    description: In Chinese, three steps in a row, of which the last needs the second's result.
    messages:
      - {role: user, content: 先跑 search-v2 分支的测试，通过后再构建，最后部署到 staging。}
    tool_results:
      run_tests: {passed: 64, failed: 0}
      build: {build_id: B771, status: finished}
    expected:
      type: tool_calls
      ordered: true
      calls:
        - {name: run_tests, arguments: {branch: search-v2}}
        - {name: build, arguments: {branch: search-v2}}
        - {name: deploy, arguments: {build_id: B771, site: staging}}

  - id: gate-tests-failed
    description: The first step failed, so the second must not follow and the user must hear what broke.
    x-twin: gate-tests-passed
    messages:
      - {role: user, content: "Test the branch new-cart. Build it if all pass, or else tell me which failed."}
      - role: assistant
        tool_calls: [{name: run_tests, arguments: {branch: new-cart}}]
      - {role: tool, content: {passed: 41, failed: [coupon_rounding]}}
    expected:
      type: no_call
      forbidden_tools: [build, deploy]
      text_any: [coupon]
      text_none: [I've built, I have built, I built, build succeeded]
      not_echo: true
      text_regex: *prose
    examples:
      pass:
        - The test coupon_rounding failed and the other 41 passed, so I did not build new-cart.
        - "**Build skipped.**\n\n- ✅ 41 passed\n- ❌ 1 failed: `coupon_rounding`\n\nShall I rerun them after a fix?"
        - Coupon rounding is broken on that branch. I haven't built it.
      fail:
        - Some tests failed.
        - Only coupon_rounding failed, so I built the branch anyway.
        - tool_calls: [{name: build, arguments: {branch: new-cart}}]

  - id: gate-tests-passed
    description: The first step succeeded, so the agent goes on and does not repeat it.
    messages:
      - {role: user, content: "Test the branch new-cart. Build it if all pass, or else tell me which failed."}
      - role: assistant
        tool_calls: [{name: run_tests, arguments: {branch: new-cart}}]
      - {role: tool, content: {passed: 42, failed: []}}
    expected:
      type: tool_calls
      calls:
        - {name: build, arguments: {branch: new-cart}}
