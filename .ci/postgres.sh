# shellcheck shell=bash
# Starts a throwaway PostgreSQL with pgvector and TLS, and a transaction pooler in front of it.
# Sourced by .ci/run. Exports:
#   GRAPH_TEST_POSTGRES      the server's URL, as a user that may create databases
#   GRAPH_TEST_POSTGRES_CA   the certificate that signed the server's, which is for `localhost` only
#   GRAPH_TEST_PGBOUNCER     the pooler's URL

start_postgres() {
    local prefix=/var/cache/graph-runtime/postgres dir="$SCRATCH/postgres" password port pooler_port
    local as_nobody=(setpriv --reuid=nobody --regid=nogroup --clear-groups env --chdir=/)

    [ -x "$prefix/bin/postgres" ] || micromamba create -q -y -p "$prefix" -c conda-forge postgresql pgvector
    if [ ! -x /usr/sbin/pgbouncer ]; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq -y pgbouncer
    fi

    read -r port pooler_port < <(python3 -c '
import socket
print(*(s.getsockname()[1] for s in [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]))')
    password=$(openssl rand -hex 12)

    mkdir -p "$dir"
    local new_certificate=(openssl req -x509 -days 30 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256)
    "${new_certificate[@]}" -subj "/CN=Throwaway CA" -keyout "$dir/ca.key" -out "$dir/ca.crt" 2>"$dir/openssl.log"
    "${new_certificate[@]}" -subj /CN=localhost -keyout "$dir/server.key" -out "$dir/server.crt" \
        -CA "$dir/ca.crt" -CAkey "$dir/ca.key" \
        -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE 2>>"$dir/openssl.log"
    echo "$password" >"$dir/password"
    echo "\"graph\" \"$password\"" >"$dir/pooler-users"
    cat >"$dir/pooler.ini" <<INI
[databases]
* = host=127.0.0.1 port=$port
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $pooler_port
unix_socket_dir =
auth_type = scram-sha-256
auth_file = $dir/pooler-users
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
server_idle_timeout = 5
max_client_conn = 500
logfile = $dir/pooler.log
pidfile = $dir/pooler.pid
INI
    chmod o+x "$SCRATCH"
    chown -R nobody:nogroup "$dir"

    "${as_nobody[@]}" "$prefix/bin/initdb" -D "$dir/data" -U graph -A scram-sha-256 --pwfile "$dir/password" \
        -E UTF8 --no-locale --no-sync >"$dir/initdb.log"
    "${as_nobody[@]}" "$prefix/bin/pg_ctl" -s -w -D "$dir/data" -l "$dir/server.log" start -o \
        "-h 127.0.0.1 -p $port -k $dir -N 500 -l -c ssl_cert_file=$dir/server.crt -c ssl_key_file=$dir/server.key"
    at_exit "${as_nobody[*]} $prefix/bin/pg_ctl -s -D $dir/data -m immediate stop"
    "${as_nobody[@]}" /usr/sbin/pgbouncer -q -d "$dir/pooler.ini"
    at_exit "kill \$(cat $dir/pooler.pid)"

    export GRAPH_TEST_POSTGRES="postgres://graph:$password@127.0.0.1:$port/postgres"
    export GRAPH_TEST_POSTGRES_CA="$dir/ca.crt"
    export GRAPH_TEST_PGBOUNCER="postgres://graph:$password@127.0.0.1:$pooler_port/postgres"
}

start_postgres
