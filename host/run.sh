#!/usr/bin/env bash
# Installs sturdy-action into an environment of its own, and runs it with the job's PATH, which the agent inherits.
set -euo pipefail

source_folder=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
private=$(mktemp -d "${RUNNER_TEMP:-${TMPDIR:-/tmp}}/sturdy-action.XXXXXX")
trap 'rm -rf "$private"' EXIT

for python in python3 python /usr/bin/python3 ""; do
  if [ -z "$python" ]; then
    echo "::error title=sturdy-action::The host action needs Python 3.10 or later. Add actions/setup-python before it."
    exit 2
  fi
  "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null && break
done

install() {
  "$python" -I -m venv "$private" || return
  python="$private/bin/python"
  [ -x "$python" ] || python="$private/Scripts/python.exe"
  "$python" -I -m pip install --quiet --disable-pip-version-check \
    --requirement "$source_folder/requirements.txt" "$source_folder"
}
if ! install; then
  echo "::error title=sturdy-action::sturdy-action could not be installed. The lines above say why."
  exit 2
fi

# Tells a function agent to use the job's interpreter and not this one.
touch "$private/sturdy-private"
# An extra is installed only when a case turns out to need it.
STURDY_PINNED_EXTRAS="$source_folder" "$python" -I -m sturdy_action.action
