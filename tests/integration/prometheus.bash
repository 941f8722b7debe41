# SPDX-License-Identifier: GPL-2.0-or-later
# A real Prometheus on loopback, back-filled with promtool.

# series SELECTOR FROM TO VALUE: a sample each minute. VALUE is an awk expression in t, the time.
series() {
    SELECTOR=$1 awk -v from="$2" -v to="$3" \
        "BEGIN { for (t = from; t <= to; t += 60) printf \"%s %s %d\\n\", ENVIRON[\"SELECTOR\"], ($4), t }"
}

# prometheus_fill FOLDER: makes its data from the series on standard input.
prometheus_fill() {
    mkdir -p "$1"
    { cat && echo '# EOF'; } >"$1/series"
    promtool tsdb create-blocks-from openmetrics --max-block-duration=72h "$1/series" "$1/data" >"$1/fill.log"
}

free_port() {
    python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# prometheus_start FOLDER [OPTION...]: sets PROMETHEUS_ADDRESS. FOLDER/config.yml is optional.
prometheus_start() {
    mkdir -p "$1"
    [[ -e $1/config.yml ]] || echo 'global: {}' >"$1/config.yml"
    PROMETHEUS_ADDRESS=127.0.0.1:$(free_port)
    prometheus --config.file="$1/config.yml" --storage.tsdb.path="$1/data" \
        --web.listen-address="$PROMETHEUS_ADDRESS" "${@:2}" >"$1/log" 2>&1 3>&- &
    echo $! >"$1/pid"
    wait_until 60 grep -q 'Server is ready' "$1/log"
}

# prometheus_stop FOLDER
prometheus_stop() {
    [[ ! -e $1/pid ]] || kill -s KILL "$(<"$1/pid")" 2>/dev/null || true
    rm -f "$1/pid"
}

# prometheus_serve: starts one in ./server on the series of standard input, and sets [prometheus] url.
prometheus_serve() {
    prometheus_fill server
    prometheus_start server
    config_set prometheus url "http://$PROMETHEUS_ADDRESS"
}
