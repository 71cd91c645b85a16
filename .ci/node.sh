# shellcheck shell=bash
# Installs the npm packages of the JavaScript tests, unless they are up to date. Sourced by .ci/run.

if [ tests/package-lock.json -nt tests/node_modules/.package-lock.json ]; then
    npm ci --prefix tests --silent --ignore-scripts
fi
