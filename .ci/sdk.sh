#!/usr/bin/env bash
# Drives the server example with LangGraph's Python and JS SDKs.
set -euo pipefail
cd "$(dirname "$0")/.."

source .ci/python.sh
npm ci --prefix tests --silent --ignore-scripts
cargo build --example server
"$GRAPH_TEST_PYTHON" -m pytest -q --timeout 300 tests/sdk/python
node --test --test-concurrency=1 --test-timeout=600000 --test-reporter=spec tests/sdk/js/*.test.js
