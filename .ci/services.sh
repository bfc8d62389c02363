# shellcheck shell=bash
# The programs and servers that .ci/run needs. Sourced, with CACHE set.

SERVERS=$(mktemp -d)
chmod 755 "$SERVERS"

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

# PostgreSQL refuses to run as root.
as_postgres() { if [ "$(id -u)" = 0 ]; then (cd / && runuser -u postgres -- "$@"); else "$@"; fi; }

free_port() { python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'; }

stop_servers() {
    if [ -f "$SERVERS/postgres/postmaster.pid" ]; then
        as_postgres "$POSTGRES_BIN/pg_ctl" -D "$SERVERS/postgres" -m immediate stop >/dev/null || true
    fi
    if [ -n "${OBJECT_STORE_PID:-}" ]; then kill -9 "$OBJECT_STORE_PID" || true; fi
    rm -rf "$SERVERS"
}
trap stop_servers EXIT

install_tools() {
    local packages=(chromium fonts-noto-cjk postgresql shellcheck)
    mkdir -p "$CACHE"
    if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
    fi
    [ -d "$CACHE/python" ] || python3 -m venv "$CACHE/python"
    "$CACHE/python/bin/pip" install -q --disable-pip-version-check ruff mypy mcp -r benches/requirements.txt
    npm install --silent --no-audit --no-fund --prefix "$CACHE/node" axe-core@4 eslint@9 typescript@5
    [ -x "$CACHE/seaweedfs/bin/weed" ] || micromamba create -q -y -p "$CACHE/seaweedfs" -c conda-forge seaweedfs >/dev/null
    PATH=$CACHE/python/bin:$CACHE/node/node_modules/.bin:$CACHE/seaweedfs/bin:$PATH
}

start_postgres() {
    local port data=$SERVERS/postgres
    port=$(free_port)
    POSTGRES_BIN=$(find /usr/lib/postgresql -maxdepth 2 -name bin | sort -V | tail -n 1)
    mkdir "$data"
    if [ "$(id -u)" = 0 ]; then chown postgres "$data"; fi
    as_postgres "$POSTGRES_BIN/initdb" -D "$data" -U reckon -A trust -E UTF8 --locale=C.UTF-8 >/dev/null
    as_postgres "$POSTGRES_BIN/pg_ctl" -D "$data" -l "$data/log" -w start >/dev/null \
        -o "-p $port -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300 -c fsync=off"
    # shellcheck disable=SC2034 # read by .ci/run
    POSTGRES_URL=postgres://reckon@127.0.0.1:$port/postgres
}

start_object_store() {
    local port ports=() name
    port=$(free_port)
    for name in master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc; do
        ports+=("-$name=$(free_port)")
    done
    export AWS_ACCESS_KEY_ID=reckon AWS_SECRET_ACCESS_KEY=reckon-tests AWS_REGION=us-east-1
    export AWS_ENDPOINT=http://127.0.0.1:$port AWS_ALLOW_HTTP=true RECKON_TEST_S3=s3://reckon
    mkdir "$SERVERS/objects"
    (cd "$SERVERS/objects" && exec weed server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.port="$port" "${ports[@]}" \
        -s3.port.iceberg=0 -master.telemetry=false -master.volumeSizeLimitMB=256 -volume.max=32) >"$SERVERS/objects.log" 2>&1 &
    OBJECT_STORE_PID=$!
    for _ in $(seq 60); do
        if curl -fs -o /dev/null -X PUT --aws-sigv4 aws:amz:us-east-1:s3 -u reckon:reckon-tests \
            -H "x-amz-content-sha256: UNSIGNED-PAYLOAD" "$AWS_ENDPOINT/reckon"; then return; fi
        sleep 1
    done
    tail "$SERVERS/objects.log"
    return 1
}
