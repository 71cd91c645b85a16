# shellcheck shell=bash
# Starts two llama.cpp servers on loopback, one for chat and one for embeddings. Sourced by .ci/run.
# Exports GRAPH_TEST_LLAMA and GRAPH_TEST_EMBEDDINGS.

llama_home="${XDG_CACHE_HOME:-$HOME/.cache}/graph-runtime/llama"
mkdir -p "$llama_home"

if [ ! -x "$llama_home/env/bin/llama-server" ]; then
    micromamba create -q -y -p "$llama_home/env" -c conda-forge 'llama.cpp=*=cpu*'
fi

# llama_convert REPOSITORY FILE: downloads a model and converts it to GGUF.
llama_convert() {
    if [ ! -x "$llama_home/venv/bin/hf" ]; then
        python3 -m venv "$llama_home/venv"
        "$llama_home/venv/bin/pip" install -q huggingface_hub==2.9.0 gguf==0.19.0 numpy==2.4.6
    fi
    "$llama_home/venv/bin/hf" download "$1" --local-dir "$SCRATCH/$1" \
        --include '*.json' --include '*.txt' --include model.safetensors >/dev/null
    "$llama_home/venv/bin/python" .ci/local-model/to_gguf.py "$SCRATCH/$1" "$2"
}

# Each model is moved into the cache whole, so that an interrupted run leaves no half of one.
if [ ! -f "$llama_home/chat.gguf" ]; then
    llama_convert HuggingFaceTB/SmolLM2-135M-Instruct "$SCRATCH/chat-f16.gguf"
    "$llama_home/env/bin/llama-quantize" "$SCRATCH/chat-f16.gguf" "$llama_home/partial.gguf" Q8_0 >/dev/null 2>&1
    mv "$llama_home/partial.gguf" "$llama_home/chat.gguf"
fi
if [ ! -f "$llama_home/embeddings.gguf" ]; then
    llama_convert sentence-transformers/all-MiniLM-L6-v2 "$llama_home/partial.gguf"
    mv "$llama_home/partial.gguf" "$llama_home/embeddings.gguf"
fi

# llama_serve VARIABLE ARGUMENTS...: starts a server and exports its base URL as VARIABLE.
llama_serve() {
    local variable=$1 port
    shift
    port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
    "$llama_home/env/bin/llama-server" "$@" --host 127.0.0.1 --port "$port" -np 1 -t 1 --no-ui --offline \
        >"$SCRATCH/$variable.log" 2>&1 &
    at_exit "kill $!"
    curl -sf -o /dev/null --retry 120 --retry-delay 1 --retry-all-errors "http://127.0.0.1:$port/health" ||
        { cat "$SCRATCH/$variable.log"; return 1; }
    export "$variable=http://127.0.0.1:$port/v1"
}

# The model's own chat template drops tools.
llama_serve GRAPH_TEST_LLAMA -m "$llama_home/chat.gguf" --chat-template-file .ci/local-model/chat.jinja -c 4096
llama_serve GRAPH_TEST_EMBEDDINGS -m "$llama_home/embeddings.gguf" --embeddings
