case "$(cat)" in
  *2019*) echo '"That is not possible."' ;;
  *A100*) echo '{"tool_calls": [{"name": "issue_refund", "arguments": {"order": "A100"}}]}' ;;
  *) echo '"Your refund has been issued."' ;;
esac
