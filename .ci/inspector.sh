#!/usr/bin/env bash
# Type-checks the inspector, and drives it in headless Chromium, against the server example.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v "${GRAPH_TEST_CHROMIUM:-chromium}" >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium >/dev/null
fi
npm ci --prefix tests --silent --ignore-scripts
tests/node_modules/.bin/tsc --project tests/inspector
cargo build --example server
node --test --test-concurrency=1 --test-reporter=spec tests/inspector/*.test.js
