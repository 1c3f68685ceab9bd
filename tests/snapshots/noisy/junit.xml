<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="sturdy-action" tests="4" failures="2" errors="0" time="0.450">
  <testsuite name="birds" tests="4" failures="2" errors="0" time="0.450" skipped="0">
    <testcase classname="birds" name="solid" time="0.450" file="cases/birds.json" line="25">
      <system-out>passed 5 of 5 trials</system-out>
    </testcase>
    <testcase classname="birds" name="wobbly" time="0" file="cases/birds.json" line="48">
      <failure type="wrong_call" message="[flaky] Wrong call: look_up.word: expected string &quot;tern&quot;, got string &quot;gull&quot;">look_up.word: expected string "tern", got string "gull"
user: About wobbly
reply: look_up(word="gull")
flaky: is flaky: passed 3 of 5 on `main`, 2 of 5 here
passed 2 of 5 trials</failure>
    </testcase>
    <testcase classname="birds" name="breaks" time="0" file="cases/birds.json" line="71">
      <failure type="over_call" message="[regressed] Called when it should not have: expected no call, got erase()">expected no call, got erase()
user: About breaks
reply: erase()
regressed: called when it should not have: passed 5 of 5 on `main`, 0 of 5 here
passed 0 of 5 trials</failure>
    </testcase>
    <testcase classname="birds" name="mends" time="0" file="cases/birds.json" line="86">
      <system-out>fixed: passes; on `main` it gave a blank reply: passed 0 of 5 on `main`, 5 of 5 here
passed 5 of 5 trials</system-out>
    </testcase>
  </testsuite>
</testsuites>
