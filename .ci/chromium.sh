# shellcheck shell=bash
# Installs Chromium, unless it is there or GRAPH_TEST_CHROMIUM names another browser. Sourced by .ci/run.

if ! command -v "${GRAPH_TEST_CHROMIUM:-chromium}" >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium >/dev/null
fi
