#!/usr/bin/env bash
# Builds and runs the README's program in a crate outside the checkout, with only the dependencies that the
# README lists: once from the packaged crates, and once from a git URL without default features.
set -euo pipefail
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR="$root/target/install" CARGO_PROFILE_DEV_DEBUG=false

first_block() { awk -v fence='```'"$1" '$0 == fence { inside = 1; next } inside && /^```/ { exit } inside' README.md; }

# The arguments are the crate's name, where graph-runtime comes from, and further lines of its manifest.
run_program() {
    mkdir -p "$work/$1/src"
    first_block rust >"$work/$1/src/main.rs"
    {
        printf '[package]\nname = "%s"\nedition = "2024"\n\n' "$1"
        first_block toml | sed -E "s|^graph-runtime = .*|graph-runtime = $2|"
        printf '%s\n' "${3:-}"
    } >"$work/$1/Cargo.toml"
    cargo run --quiet --manifest-path "$work/$1/Cargo.toml" | tee "$work/output"
    grep -qF 'docs on Rust, news on Rust' "$work/output"
}

# The first program builds the packages, so Cargo need not.
cargo package --quiet --no-verify --allow-dirty -p graph-macros -p graph-runtime
version=$(cargo pkgid -p graph-runtime | sed 's/.*[#@]//')
for crate in graph-macros graph-runtime; do
    tar -xzf "$CARGO_TARGET_DIR/package/$crate-$version.crate" -C "$work"
done
run_program from-packages "\"$version\"" "[patch.crates-io]
graph-macros.path = \"$work/graph-macros-$version\"
graph-runtime.path = \"$work/graph-runtime-$version\""

run_program from-git "{ git = \"file://$root\", rev = \"$(git rev-parse HEAD)\", default-features = false }"

# The error in the README is the one that the program gives without its reducer. A check would say the same, but
# would not reuse the dependencies that were just built.
sed -i '/#\[reducer(append)\]/d' "$work/from-git/src/main.rs"
(cd "$work/from-git" && ! cargo build --quiet --color never) 2>"$work/error"
diff <(first_block text) <(sed '/^$/,$d' "$work/error")
