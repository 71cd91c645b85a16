#!/usr/bin/env bash
# usage: benches/build_cost.sh [FEATURE..]
#
# Prints a Markdown table of what the core ("none") and each feature cost a user: the crates in the build, and the
# time of a debug build from nothing. Needs python3.
set -euo pipefail
cd "$(dirname "$0")/.."

features=${*:-none $(cargo metadata --no-deps --format-version 1 | python3 -c '
import json, sys
print(*next(p["features"] for p in json.load(sys.stdin)["packages"] if p["name"] == "graph-runtime"))')}
target=$(mktemp -d)
trap 'rm -rf "$target"' EXIT
cargo fetch --quiet

echo "| Feature | Crates | Build |"
echo "|---|---|---|"
for feature in $features; do
    package=(--package graph-runtime --no-default-features --features "${feature#none}")
    crates=$(cargo tree "${package[@]}" --edges normal,build --prefix none | cut -d ' ' -f 1,2 | sort -u | wc -l)
    start=$SECONDS
    cargo build --quiet "${package[@]}" --target-dir "$target/$feature"
    echo "| \`$feature\` | $crates | $((SECONDS - start)) s |"
    rm -rf "${target:?}/$feature"
done
