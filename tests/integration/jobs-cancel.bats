# SPDX-License-Identifier: GPL-2.0-or-later
# Warn, then cancel: only a job whose owner was told when, and whose GPUs are all idle just then.
# shellcheck disable=SC2154 # bats sets $stderr, and the helpers $first and $second.

load helpers
load usage

setup_file() { sandbox_up --nodes 3; }

setup() {
    sandbox_reset
    config_set idle mail_domain example.org cc desk@example.org repeat_s 1200 cancel_after_mails 1
}

# before_last_probe COMMAND: it runs between the next two probes, which must be of gpu01.
before_last_probe() {
    cat >probe <<END
#!/bin/sh
[ ! -e '$PWD/probed' ] || $1 </dev/null
touch '$PWD/probed'
exec '$TOP_SRCDIR/contrib/sandbox/sandbox' on gpu01 /bin/sh -s
END
    config_set probe transport command command "sh $PWD/probe"
}

# bats test_tags=sanitize,slurm
@test "a job is cancelled repeat_s after the last of its mails, which said when" {
    id=$(job_on gpu01 2 0) half=$(job_on gpu02 2 0)
    sandbox load gpu02 0 90
    config_set idle cancel_after_mails 2
    fill_window
    jobs_at 400 0 --notify
    [[ $(mail_body) == *'cancels nothing'* ]]
    echo 'Idle: {ids}' >template
    config_set idle template "$PWD/template"
    jobs_at 421 0 --notify
    said=$(mail_body | sed -n "s/^Your job $id will be cancelled at \([^,]*\),.*/\1/p")
    [[ $said == "$(date -d "@$(minute 441)" '+%F %R')" || $said == "$(date -d "@$(minute 442)" '+%F %R')" ]]
    jobs_at 440 0 --notify
    jobs_at 442 0 --notify --dry-run
    [[ $output == *'would cancel'*"Subject: Your job $id was cancelled"* ]]
    jobs_at 442 0 --notify --no-probe --job "$id"
    job_is RUNNING "$id"
    jobs_at 443 0 --notify --json
    expect_job "$id" .mail '"cancelled"'
    wait_until 30 job_is CANCELLED "$id"
    [[ $(mail_header Subject) == "Your job $id was cancelled"* ]]
    [[ $(mail_recipients) == "$(id -un)@example.org desk@example.org" ]]
    grep -q "cancelled job $id of" "$SANDBOX_DIR/logs/info.log"
    for minute in 470 520 600; do jobs_at "$minute" 0 --notify; done
    job_is RUNNING "$half"
}

@test "nothing is cancelled unless a site sets it, and then a few jobs in a run" {
    array=$(start_array 7)
    config_unset idle cancel_after_mails
    fill_window
    for minute in 400 421 462; do jobs_at "$minute" 0 --notify; done
    running_are 7
    config_set idle cancel_after_mails 1
    jobs_at 483 0 --notify
    [[ $(mail_body) == *"Your jobs ${array}_[1-7] will be cancelled"* ]]
    running_are 7
    before=$(mail_count)
    jobs_at 504 0 --notify
    [[ $(mail_count) == $((before + 2)) ]]
    [[ $(mail_header Subject $((before + 1))) == "Your jobs ${array}_["*'] were cancelled'* ]]
    [[ $(mail_header Subject) == "Idle GPUs in your jobs ${array}_["* ]]
    [[ $stderr == *'2 more idle jobs will be cancelled by later runs'* ]]
    wait_until 30 running_are 2
}

@test "a mail counts only once its owner has got it" {
    id=$(start_job gpu01 1)
    fill_window
    sandbox smtp --refuse "$(id -un)@example.org"
    jobs_at 400 0 --notify
    [[ $(mail_recipients) == desk@example.org ]]
    sandbox smtp
    sandbox stop smtp
    jobs_at 421 3 --notify
    jobs_at 442 3 --notify
    sandbox start smtp
    sweep_at 450
    jobs_at 465 0 --notify
    job_is RUNNING "$id"
    jobs_at 471 0 --notify
    wait_until 30 job_is CANCELLED "$id"
}

@test "work since the warning, an unreachable node, a faulty GPU or an exemption stops it" {
    worked=$(job_on gpu01 1 0) unreached=$(job_on gpu02 1 0) faulty=$(job_on gpu03 1 0)
    spared=$(job_on gpu01 1 1) doomed=$(job_on gpu01 1 2)
    fill_window
    jobs_at 400 0 --notify
    sandbox load gpu01 0 3
    sweep_at 405
    sandbox load gpu01 0 0
    sandbox break gpu02 ssh-refused
    sandbox break gpu03 remap-failure 0
    sandbox process gpu01 1 "$(job_pid "$spared")" 80000
    config_set idle exempt_memory_percent 90
    jobs_at 421 0 --notify
    wait_until 30 job_is CANCELLED "$doomed"
    job_is RUNNING "$worked,$unreached,$faulty,$spared"
}

@test "after a long time with no readings, the owner is warned again" {
    id=$(job_on gpu01 1 0)
    fill_window
    jobs_at 400 0 --notify
    sandbox break gpu01 ssh-refused
    sweep_at 480 1000 4300
    sandbox fix gpu01
    sweep_at 4320 4400 4480 4560
    jobs_at 4595 0 --notify --json
    expect_job "$id" '[.verdict, .mail, .idle_for_s]' '["idle","queued",21600]'
}

@test "a pause in the sweeps keeps the warning, once the window is full again" {
    id=$(job_on gpu01 1 0)
    fill_window
    jobs_at 400 0 --notify
    sweep_at 1000 1080 1160 1240
    jobs_at 1320 0 --notify --json
    expect_job "$id" .mail '"cancelled"'
}

@test "a job that Slurm does not cancel is left out of the mail" {
    gone=$(job_on gpu01 1 0) doomed=$(job_on gpu01 1 1)
    fill_window
    jobs_at 400 0 --notify
    before_last_probe "scontrol suspend $gone"
    jobs_at 421 0 --notify --json
    expect_job "$gone" .mail '"failed"'
    [[ $(mail_count) == 2 && $(mail_header Subject) == "Your job $doomed was cancelled"* ]]
    job_is SUSPENDED "$gone"
}

@test "work that only the last probe sees stops it" {
    id=$(job_on gpu01 1 0)
    fill_window
    jobs_at 400 0 --notify
    before_last_probe "'$TOP_SRCDIR/contrib/sandbox/sandbox' load gpu01 0 90"
    jobs_at 421 0 --notify
    [[ $output == *'1 job: 1 busy'* && $(mail_count) == 1 ]]
    job_is RUNNING "$id"
}

# bats test_tags=sanitize,slurm
@test "a heterogeneous job is cancelled whole, and only when every component is idle" {
    start_het_job
    sandbox process gpu01 0 "$(job_pid "$first")" 8000
    sandbox load gpu01 0 3
    fill_window
    for minute in 400 421 462; do jobs_at "$minute" 0 --notify; done
    running_are 2
    [[ $(mail_body) == *'cancels nothing'* ]]
    sandbox load gpu01 0 0
    sweep_at 540 620 700
    jobs_at 710 0 --notify
    [[ $(mail_body) == *"Your jobs $first+"?", $first+"?" will be cancelled"* ]]
    jobs_at 731 0 --notify --job "$first+1"
    running_are 2
    jobs_at 752 0 --notify
    jobs_at 773 0 --notify
    wait_until 30 running_are 0
    [[ $(mail_header Subject) == "Your job $first was cancelled"* ]]
}
