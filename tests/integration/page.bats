#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The pages of status and report, as a real browser lays them out.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load incidents
load usage

# shellcheck disable=SC2089 # It is only ever text.
export MARKUP='"><img src=x onerror=document.title=1><script>document.title=2</script>&amp;'

setup_file() { sandbox_up --nodes 8 --mig gpu08; }

# survey: leaves in $output what page-survey.html says of page.html.
survey() {
    local browser options=()
    browser=$(command -v chromium || command -v chromium-browser) || skip "it needs Chromium"
    ((EUID != 0)) || options+=(--no-sandbox)
    cp "$BATS_TEST_DIRNAME/page-survey.html" .
    output=$(HOME=$PWD timeout 120 "$browser" --headless --disable-gpu --disable-quic --no-first-run \
        --disable-background-networking --disable-component-update --disable-sync "${options[@]}" \
        --user-data-dir="$(mktemp -d "$PWD/profile.XXXXXX")" --allow-file-access-from-files \
        --dump-dom "file://$PWD/page-survey.html" 2>browser.log 3>&- |
        sed -n 's|^<pre>\(.*\)</pre>$|\1|p' |
        python3 -c 'import urllib.parse; print(urllib.parse.unquote(input()))')
}

# bats test_tags=sanitize
@test "the page shows each GPU, the incidents, the worst GPUs and the idle jobs" {
    config_set idle window_s 3600
    job=$(start_job gpu01 2)
    now=$(date +%s)
    sandbox break gpu02 xid=79 2
    for minute in 10 23 36 49; do at $((now + minute * 60)) sweep --quiet; done
    sandbox break gpu03 lost 1
    sandbox break gpu04 missing 1
    sandbox break gpu05 thermal 3
    sandbox break gpu06 ssh-refused
    scontrol update nodename=gpu07 state=drain reason=RMA
    sandbox fix gpu02
    at $((now + 62 * 60)) sweep --quiet
    gpu_checker note gpu03 'ticket 4711'
    gpu_checker note gpu03 'RMA 12'
    calls=$(call_count all)
    sandbox stop slurmctld
    at $((now + 72 * 60)) status --html page.html
    [[ $(call_count all) == "$calls" ]]
    survey
    expect '[.nodes[].gpus] | join(" ")' '"oooo oooo ofoo omoo ooow uuuu ssss oooo"'
    expect '[.nodes[].sign] | join(",")' '",↓,×,×,!,?,–,"'
    expect '[.nodes[].row | values] | join(" ")' '"gpu02 gpu03 gpu04 gpu05 gpu06 gpu07"'
    expect '.counts[:2]' '["× 2 faulty","↓ 1 out of service for a fault"]'
    expect '[.incidents[][0]]' '["gpu02","gpu03","gpu04"]'
    expect '.notes | map(sub(" [(].+, .+[)]$"; ""))' '["gpu03: ticket 4711","gpu03: RMA 12"]'
    expect '.worst[0] | [.[0], .[2]]' "[\"gpu02\",\"$(serial_of gpu02 2)\"]"
    expect '.jobs | map([.[0], .[2], .[5]])' "[[\"$job\",\"gpu01\",\"2 of 2\"]]"
    expect '[(.age | test("^8 nodes as of .* was (9|10)m")), .alarms]' '[true,[]]'
}

@test "a node's words stay text" {
    cat >>"$GPU_CHECKER_CONFIG" <<END

[check words]
command = cat $PWD/words; false
END
    echo "$MARKUP" >words
    sandbox break gpu07 lost
    sweep
    sqlite3 "$(store_file)" "UPDATE tiles SET node = '$MARKUP', marks = '$MARKUP', action = '$MARKUP'
            WHERE node = 'gpu08';
        UPDATE incidents SET message = '$MARKUP', standing = '$MARKUP', pci = '$MARKUP',
            uuid = '$MARKUP', serial = '$MARKUP';
        INSERT INTO notes SELECT id, 1, '$MARKUP', '$MARKUP' FROM incidents;
        UPDATE sweep SET failure = '$MARKUP' || x'ff1b', jobs = 1;
        INSERT INTO idle_jobs VALUES ('$MARKUP', '$MARKUP', '$MARKUP', 1, 1, 1)"
    gpu_checker status --html >page.html
    survey
    expect '.title' '"GPU health"'
    expect '.tags - ("html head meta title style body h1 h2 p ul li b strong nav a div span i section
        table thead tbody tr th td wbr" | [scan("\\w+")])' '[]'
    expect '.attributes - ["lang","charset","http-equiv","content","name","id","class","href","title"]' '[]'
    # shellcheck disable=SC2016 # For jq.
    expect '[.nodes[1].title, .trouble[2][3], .incidents[0][4,5,6], .worst[0][1,2,3], .jobs[0][0,1,2],
        .alarms[0], .notes[0]] | map(contains($ENV.MARKUP)) | unique' '[true]'
}

@test "2,000 nodes fit in two screens, and each is still there" {
    sweep
    sqlite3 "$(store_file)" "DELETE FROM tiles;
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
        INSERT INTO tiles (node, checked, result, marks, detail, action)
            SELECT 'gpu' || i, strftime('%s'), 'ok', 'oooooooo', '8 GPUs found', '' FROM n;
        UPDATE tiles SET result = 'faulty', marks = 'uuuuuuuu', detail = 'driver mismatch'
            WHERE substr(node, 4) + 0 BETWEEN 901 AND 1043"
    gpu_checker status --html page.html
    survey
    expect '[(.nodes | length), .gridHeight < 1300, .narrowest >= 16, .overflows]' '[2000,true,true,false]'
    expect '.nodes[999] | [.title, .sign, .row]' '["gpu1000 faulty: driver mismatch","×","gpu[901-1043]"]'
    expect '.trouble | length' 1
    expect '.counts[:2]' '["× 143 faulty","! 0 warning"]'

    sqlite3 "$(store_file)" "UPDATE tiles SET result = 'unknown' WHERE node IN ('gpu5', 'gpu7', 'gpu8')"
    gpu_checker status --html | grep -oF '<td class=hosts>gpu[5,<wbr>7-8]</td>'
}

@test "the page says when it has no sweep to show, an old one, or a failed one" {
    gpu_checker status --html - | grep 'No sweep has completed yet'
    gpu_checker sweep --dry-run
    [[ ! -e $(store_file) ]]
    sweep
    sandbox break all ssh-refused
    sweep 3
    at $(($(date +%s) + 7200)) status --html page.html
    grep 'Out of date: 8 nodes as of .* was 2h' page.html
    grep 'The latest sweep failed at .*: no node was reached' page.html

    run -3 gpu_checker status --html nowhere/page.html
    [[ $output == *'cannot write nowhere/page.html: No such file'* ]]
    run -3 gpu_checker status --html --json
    run -3 gpu_checker status page.html
}

# bats test_tags=sanitize
@test "the report's charts are drawn to scale" {
    quick_resume
    now=$(date +%s)
    at "$now" sweep --quiet
    sandbox break gpu02 lost 1
    sandbox break gpu03 mismatch
    at $((now + 86400)) sweep --quiet
    sandbox fix gpu03
    at $((now + 3 * 86400)) sweep --quiet
    at $((now + 5 * 86400)) sweep --quiet
    at $((now + 5 * 86400)) report --html page.html
    survey
    expect '[.title, .overflows, .figures[2]]' '["GPU availability",false,"2"]'
    expect '.losses | map(.[0])' '["gpu02","gpu03"]'
    expect '.bars[0] / .bars[1] * 10 | round' 20
    expect '.causes | map(.[0])' '["GPU lost","driver mismatch"]'
    expect '.repairs | map(select(.[2] != "0")[0])' '["1d to 3d"]'
    # On the third day, two of eight nodes are out: 25 of the axis's 40 points, and of 200 pixels.
    expect '.ticks' '["100%","90%","80%","70%","60%"]'
    expect '[.steps[0].lost, (.steps[2] | .lost, (.title | test("75.00% available")))]' '[0,125,true]'
}

@test "a node's words stay text in the report" {
    start_job gpu07 4
    sweep
    sandbox break gpu07 lost
    sweep
    sqlite3 "$(store_file)" "UPDATE incidents SET node = '$MARKUP', code = '$MARKUP', cause = '$MARKUP',
            serial = '$MARKUP' || x'ff1b';
        INSERT INTO incidents (node, code, remedy, cause, message, serial, gpus, codes, opened, drained, closed)
            SELECT node, code, remedy, cause, message, serial, gpus, codes, opened, drained, opened FROM incidents;
        UPDATE impacts SET node = '$MARKUP', cause = '$MARKUP';
        UPDATE hits SET handle = '$MARKUP', user = '$MARKUP' || x'1b'"
    [[ $(gpu_checker report | tee table) == *'&amp;\xff\x1b'* ]]
    run -1 grep -c $'\e' table
    gpu_checker report --html >page.html
    survey
    expect '.title' '"GPU availability"'
    expect '.tags - ("html head meta title style body h1 h2 p ul li strong div span i section
        table thead tbody tr th td svg g rect line text" | [scan("\\w+")])' '[]'
    expect '.attributes | map(select(test("^on|src|href")))' '[]'
    # shellcheck disable=SC2016 # For jq.
    expect '[.causes[0][0], .losses[0][0], .boards[0][0,1], .jobs[0][0,1,3,5]] |
        map(contains($ENV.MARKUP)) | unique' '[true]'
}
