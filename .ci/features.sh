#!/usr/bin/env bash
# Lints the core and each feature alone, and checks that the core stays small.
set -euo pipefail
cd "$(dirname "$0")/.."

most_core_crates=45

crates=$(cargo tree -p graph-runtime --no-default-features --edges normal,build --prefix none | cut -d ' ' -f 1,2 | sort -u)
count=$(wc -l <<<"$crates")
echo "the core needs $count crates"
if [ "$count" -gt $most_core_crates ]; then
    printf 'that is more than %d:\n%s\n' $most_core_crates "$crates" >&2
    exit 1
fi

defaults=$(cargo tree -p graph-runtime --edges normal --prefix none)
if grep -E '^(reqwest|hyper|rusqlite|tokio-postgres) ' <<<"$defaults"; then
    echo "the default features must build without HTTP or SQL" >&2
    exit 1
fi

features=$(cargo metadata --no-deps --format-version 1 | python3 -c '
import json, sys
print(*next(p["features"] for p in json.load(sys.stdin)["packages"] if p["name"] == "graph-runtime"))')
for feature in "" $features; do
    echo "feature: ${feature:-none}"
    if [ "$feature" = temporal ]; then
        # Beside the root package, Temporal's SDK has the features that it had in `lint`, and is not checked again.
        cargo clippy --quiet -p graph-workspace -p graph-runtime --no-default-features --features graph-runtime/temporal -- -D warnings
    else
        cargo clippy --quiet -p graph-runtime --no-default-features --features "$feature" -- -D warnings
    fi
done
