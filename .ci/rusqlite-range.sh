# shellcheck shell=bash
# Checks that the crate builds with the oldest rusqlite that it accepts. Cargo.lock holds the newest.
# Sourced by .ci/run, from the root of the repository.

(
    export CARGO_TARGET_DIR="$PWD/target"
    mkdir "$SCRATCH/rusqlite-range"
    git ls-files -z | xargs -0 cp --parents --preserve=timestamps -t "$SCRATCH/rusqlite-range"
    cd "$SCRATCH/rusqlite-range" || exit
    cargo update -q rusqlite --precise 0.32.0
    cargo check -q -p graph-runtime --no-default-features --features agent,sqlite
)
