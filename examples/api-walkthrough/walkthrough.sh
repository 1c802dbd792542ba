#!/bin/sh
# Changes the rule of a running server and changes it back. Needs curl and jq.
set -eu
cd "$(dirname "$0")"

# api FILTER METHOD PATH [CURL OPTION...] prints the reply through a jq filter, and fails on an error.
api() {
    filter=$1 method=$2 path=$3
    shift 3
    reply=$(curl --silent --show-error --fail-with-body --request "$method" --header "X-API-KEY: $MILLRACE_API_KEY" \
        "$@" "${MILLRACE_SERVER:-http://127.0.0.1:8090}/api/v1/$path") || { printf '%s\n' "$reply" >&2; exit 1; }
    printf '%s' "$reply" | jq --compact-output "$filter"
}

metrics() {
    api .items GET pipelines/requests/outputs/traffic/rows
}

echo '# Run with the rule in force'
api '{state, rows_read}' POST 'pipelines/requests/runs?wait=true'
metrics

echo '# Upload a stricter one'
api '{version, active}' PUT plugins/served --data-binary @below-400.wasm

echo '# Diff: what would it change?'
api '.tables[] | {table, added, removed, changed}' POST 'plugins/served/diff?version=2'

echo '# Activate it. New rows get the new rule, and the old ones are marked stale'
api '{version, active}' POST 'plugins/served/activate?version=2'
api '{stale}' GET pipelines/requests

echo '# Reset, while readers go on reading'
api '{state}' POST 'pipelines/requests/runs?reset=true&wait=true'
metrics

echo '# Roll back, and reset again'
api '{version, active}' POST plugins/served/rollback
api '{state}' POST 'reset?wait=true'
metrics
