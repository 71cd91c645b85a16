# shellcheck shell=bash
# Makes a cached Python environment with the MCP SDK, LangGraph and its SDK, pytest, ruff and mypy.
# Sourced by .ci/run. Exports GRAPH_TEST_PYTHON, its interpreter.

prepare_python() {
    local packages=(mcp==2.4.1 ruff==0.17.8 mypy==2.5.0)
    packages+=(langgraph-sdk==0.4.17 pytest==9.2.0 pytest-timeout==2.4.0 jsonschema==4.26.0)
    # mypy needs what the recorder and the peer benchmark import.
    mapfile -t -O ${#packages[@]} packages <benches/peers/requirements.txt
    local venv="${XDG_CACHE_HOME:-$HOME/.cache}/graph-runtime/python"

    # The list is written last, so an interrupted install starts over.
    if ! cmp -s "$venv/packages" <(echo "${packages[*]}"); then
        python3 -m venv --clear "$venv"
        "$venv/bin/pip" install -q --disable-pip-version-check "${packages[@]}"
        echo "${packages[*]}" >"$venv/packages"
    fi
    export GRAPH_TEST_PYTHON="$venv/bin/python"
}

prepare_python
