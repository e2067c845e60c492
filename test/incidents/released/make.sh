#!/usr/bin/env bash
# Writes state.tar.gz: the store and Temporal's file, as a killed server of a release leaves them with an open incident.
#   make.sh path/to/that/release/dist/src/cli/main.js
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
firebreak=(node "$1")
project=$(mktemp -d)
cp -r "$here/firebreak.yaml" "$here/runbooks" "$project"
cd "$project"

"${firebreak[@]}" serve --port 0 >/dev/null &
server=$!
until [ -e .firebreak/server.json ]; do sleep 0.2; done
"${firebreak[@]}" run waits --detach >/dev/null
until [ -e ended ] && [ -e cut-off ]; do sleep 0.2; done
sleep 10
kill -9 "$server" "$(node -p "require('./.firebreak/temporal.json').pid")"
sleep 1

for file in firebreak temporal; do
  python3 -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute("vacuum").connection.close()' ".firebreak/$file.db"
done
tar --owner=0 --group=0 -czf "$here/state.tar.gz" .firebreak/{firebreak.db,temporal.db,pseudonym.key} \
  ended failed unknown late-proof cut-off
