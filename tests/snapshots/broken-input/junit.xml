<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="sturdy-action" tests="1" failures="0" errors="1" time="0.000">
  <testsuite name="sturdy-action" tests="1" failures="0" errors="1" time="0.000" skipped="0">
    <testcase classname="sturdy-action" name="set-up" time="0">
      <error type="error" message="cases/act.yaml:11: case `weather`: no call can pass: `get_weather.town` expected string, got integer 7. Correct the value or the schema.">cases/act.yaml:11: case `weather`: no call can pass: `get_weather.town` expected string, got integer 7. Correct the value or the schema.
cases/hold-back.yaml:35: case `page-hides-an-order`: unknown key `no_echo` in `expected`. Did you mean `not_echo`?
responses.json:6: case `thanks`: has a duplicate response. Keep one, or give each its own `trial` number.</error>
    </testcase>
  </testsuite>
</testsuites>
