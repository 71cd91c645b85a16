# shellcheck shell=bash
# Starts Temporal's dev server on loopback, with its state in memory. Sourced by .ci/run. Exports:
#   GRAPH_TEST_TEMPORAL       its address
#   GRAPH_TEST_TEMPORAL_CLI   the `temporal` program, for tests that look at workflows or restart a server of their own

start_temporal() {
    local prefix=/var/cache/graph-runtime/temporal port
    [ -x "$prefix/bin/temporal" ] || micromamba create -q -y -p "$prefix" -c conda-forge temporalio-cli

    port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
    export GRAPH_TEST_TEMPORAL="127.0.0.1:$port" GRAPH_TEST_TEMPORAL_CLI="$prefix/bin/temporal"
    "$GRAPH_TEST_TEMPORAL_CLI" server start-dev --headless --ip 127.0.0.1 --port "$port" >"$SCRATCH/temporal.log" 2>&1 &
    at_exit "kill $!"
    for _ in {1..120}; do
        "$GRAPH_TEST_TEMPORAL_CLI" workflow count --address "$GRAPH_TEST_TEMPORAL" &>/dev/null && return
        sleep 0.5
    done
    cat "$SCRATCH/temporal.log" >&2
    return 1
}

start_temporal
