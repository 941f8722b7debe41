/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What files mean, what their errors say, and which file is read. */
#include <unistd.h>

#include "config/config.h"
#include "model/node.h"
#include "scratch.h"
#include "util/error.h"

static const char *const codes[] = { "gpu-lost", "smi-hang", NULL };

static Settings *load(const char *text)
{
    g_autoptr(GError) error = NULL;
    Settings *settings = NULL;

    scratch_write("f.ini", text);
    settings = config_load("f.ini", 0, codes, &error);
    g_assert_no_error(error);
    return settings;
}

static void assert_list(char **list, const char *expected)
{
    g_autofree char *joined = list ? g_strjoinv("|", list) : NULL;

    g_assert_cmpstr(joined, ==, expected);
}

static void assert_refused(const char *path, ConfigFlags flags, const char *part)
{
    g_autoptr(GError) error = NULL;

    g_assert_null(config_load(path, flags, codes, &error));
    assert_contains(error->message, part);
    g_assert_null(strstr(error->message, "hunter"));
}

static void test_defaults(void)
{
    g_autoptr(Settings) settings = load("");

    g_assert_null(settings->nodes.partitions);
    g_assert_cmpuint(settings->nodes.states_to_check, ==, NODE_ALLOCATED | NODE_MIXED | NODE_IDLE);
    g_assert_cmpuint(settings->nodes.states_not_to_check, ==, NODE_DRAIN);
    g_assert_cmpstr(settings->ssh.user, ==, "root");
    g_assert_cmpint(settings->ssh.fanout, ==, 64);
    g_assert_true(g_str_has_prefix(settings->email.from, "gpu-checker@"));
    g_assert_null(settings->logger.info_filename);
    g_assert_true(settings->logger.do_print);
    g_assert_cmpstr(settings->misc.state_dir, ==, LOCALSTATEDIR "/lib/gpu-checker");
    g_assert_true(settings->drain.max_drained_nodes.is_percent);
    g_assert_cmpfloat(settings->drain.max_drained_nodes.value, ==, 10);
    g_assert_null(settings_origin(settings, "ssh", "user"));
}

static void test_old_file(void)
{
    g_autoptr(Settings) settings = load(
        "\xef\xbb\xbf[DEFAULT]\r\nkeyfile = /keys\r\nunused = 5%\r\nbackup_count = 010\r\n"
        "[nodes] # which\r\nStates_To_Check: IDLE,\r\n  mixed\r\n  down\r\n"
        "states_not_to_check =\r\npartitions_to_check = \"a,b\"\r\n"
        "include_nodes =\r\n\tgpu[01,\r\n\t03] ,\r\n# gpu2\r\n\r\n\tGPU4 # not "
        "gpu6\r\n\t\"gpu5\"\r\n"
        "[ssh]\r\nid = a#b;c\r\nkeyfilename = %(keyfile)s/%(id)s\r\n"
        "[email]\r\nenabled = Y\r\nto = a@x b@y,root # us\r\nfrom = \"Ops\" <o@x>\r\n"
        "signature = 100%% ; \"up\"\\nOps\r\n  from: us\r\n"
        "[logger]\r\ninfo_filename = a.log\r\nmax_filesize_megabytes = -1\r\n"
        "[misc]\r\ncheck_timeout_s = +1_0\r\npost_check_wait_time_s = 60\r\ndo_drain_nodes = t");
    g_autofree char *log = scratch_path("a.log");
    g_autofree char *origin = scratch_path("f.ini:6");

    g_assert_cmpuint(settings->nodes.states_to_check, ==, NODE_IDLE | NODE_MIXED | NODE_DOWN);
    g_assert_cmpstr(settings_origin(settings, "nodes", "states_to_check"), ==, origin);
    g_assert_cmpuint(settings->nodes.states_not_to_check, ==, 0);
    assert_list(settings->nodes.partitions, "a|b");
    g_assert_cmpstr(settings->nodes.include, ==, "gpu[01,03],GPU4,gpu5");
    g_assert_cmpstr(settings->ssh.keyfile, ==, "/keys/a#b;c");
    assert_list(settings->email.to, "a@x|b@y|root");
    g_assert_cmpstr(settings->email.from, ==, "\"Ops\" <o@x>");
    g_assert_cmpstr(settings->email.signature, ==, "100% ; \"up\"\nOps\nfrom: us");
    g_assert_cmpstr(settings->logger.info_filename, ==, log);
    g_assert_cmpint(settings->logger.max_filesize_megabytes, ==, 0);
    g_assert_cmpint(settings->logger.backup_count, ==, 10);
    g_assert_cmpint(settings->misc.check_timeout_s, ==, 10);
    g_assert_true(settings->misc.do_drain_nodes);
}

static void test_empty_and_unread_values(void)
{
    g_autoptr(Settings) settings =
        load("[DEFAULT]\nenabled = no\nreboot = true\n[nodes]\npartitions_to_check =\n"
             "exclude_nodes = ,\n[ssh]\nuser =\nkeyfilename =\n"
             "[email]\nto = <fill in>\nfrom = your address\nsignature = %(nobody)s\n");

    assert_list(settings->nodes.partitions, "");
    g_assert_null(settings->nodes.exclude);
    g_assert_cmpstr(settings->ssh.user, ==, "root");
    g_assert_null(settings->ssh.keyfile);
    g_assert_null(settings->email.to);
    g_assert_true(g_str_has_prefix(settings->email.from, "gpu-checker@"));
    g_assert_false(settings->resume.reboot);
}

static void test_new_settings(void)
{
    g_autoptr(Settings) settings =
        load("[SSH]\nkeyfile = ~/k\nhost_key_checking = Off\n"
             "[probe]\ntransport = command\ncommand = run 'a b' {node}\n  /bin/sh -s\n"
             "[drain]\nmax_drained_nodes = 2.5 %\n[email]\nsmtp_password = \"#a ;%b\n");
    g_autofree char *key = g_build_filename(g_get_home_dir(), "k", NULL);

    g_assert_cmpstr(settings->ssh.keyfile, ==, key);
    g_assert_nonnull(settings_origin(settings, "ssh", "keyfilename"));
    g_assert_cmpint(settings->ssh.host_key_checking, ==, HOST_KEYS_OFF);
    g_assert_cmpint(settings->probe.transport, ==, TRANSPORT_COMMAND);
    assert_list(settings->probe.command, "run|a b|{node}|/bin/sh|-s");
    g_assert_cmpfloat(settings->drain.max_drained_nodes.value, ==, 2.5);
    g_assert_cmpstr(settings->email.smtp_password, ==, "\"#a ;%b");
}

static void test_no_break_spaces(void)
{
    g_autoptr(Settings) settings = load("[nodes]\nexclude_nodes = n1,\xc2\xa0n2\n"
                                        "[idle]\nexempt_users = x,\xc2\xa0y\xe3\x80\x80z\n"
                                        "[email]\nsmtp_password = x\xc2\xa0y\n");

    g_assert_cmpstr(settings->nodes.exclude, ==, "n1,n2");
    g_assert_cmpstr(settings->idle.exempt_users, ==, "x,y,z");
    g_assert_cmpstr(settings->email.smtp_password, ==, "x\xc2\xa0y");
}

static void test_recipients(void)
{
    static const char *const spellings[] = { "a@x,o'b@y",      "a@x; o'b@y;",
                                             "\"a@x, o'b@y\"", "'a@x' 'o'b@y'",
                                             "a@x\n  o'b@y,",  "\"Doe, Ann\" <a@x>, Bo B <o'b@y>",
                                             "a@x Bo <o'b@y>" };

    for (guint i = 0; i < G_N_ELEMENTS(spellings); i++) {
        g_autofree char *text = g_strconcat("[email]\nenabled = 1\nto = ", spellings[i], NULL);
        g_autoptr(Settings) settings = load(text);

        assert_list(settings->email.to, "a@x|o'b@y");
    }
}

static void test_mail_server(void)
{
    static const struct {
        const char *text;
        const char *server;
        int port;
    } cases[] = {
        { "[email]\nsmtp_server = m\nsmtp_is_ssl = yes", "m", 465 },
        { "[email]\nsmtp_server = m\nsmtp_is_ssl = yes\nsmtp_port = 25", "m", 25 },
        { "[email]\nsmtp_server = m.example.org:587", "m.example.org", 587 },
        { "[email]\nsmtp_server = fe80::25:1", "fe80::25:1", 25 },
        { "[email]\nsmtp_server = [::1]:26", "::1", 26 },
    };

    for (guint i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Settings) settings = load(cases[i].text);

        g_assert_cmpstr(settings->email.smtp_server, ==, cases[i].server);
        g_assert_cmpint(settings->email.smtp_port, ==, cases[i].port);
    }
}

static void test_named_sections(void)
{
    g_autoptr(Settings) settings =
        load("[check a]\ncommand = date +%s # now\n"
             "  timeout_s=5 true\n[check:b]\ncommand = b\nfeatures = f, g\n"
             "[check.c]\ncommand = c\nseverity = note\n[expect all]\ndriver_version = 1.2, 3\n"
             "[expect big]\nnodes = g[1-2]\nnvlinks = 0\n");
    SiteCheck **checks = (SiteCheck **)settings->checks->pdata;
    ExpectGroup **groups = (ExpectGroup **)settings->expect_groups->pdata;

    g_assert_cmpuint(settings->checks->len, ==, 3);
    g_assert_cmpstr(checks[0]->command, ==, "date +%s # now\ntimeout_s=5 true");
    g_assert_cmpint(checks[0]->timeout_s, ==, 30);
    g_assert_cmpint(checks[0]->severity, ==, SEVERITY_WARNING);
    g_assert_cmpstr(checks[1]->code, ==, "check-b");
    assert_list(checks[1]->features, "f|g");
    g_assert_cmpint(checks[2]->severity, ==, SEVERITY_NOTE);
    g_assert_cmpstr(groups[0]->expect.driver_version, ==, "1.2,3");
    g_assert_cmpint(groups[0]->expect.nvlinks, ==, -1);
    g_assert_cmpint(groups[1]->expect.nvlinks, ==, 0);
    g_assert_nonnull(settings_origin(settings, groups[1]->section, "nodes"));
}

static void test_load_tests(void)
{
    g_autoptr(Settings) settings =
        load("[resume]\ntests = burn own\n[ssh]\nuser = ops\n"
             "[test burn]\nduration_s = 90\ncommand = gpu_burn %(duration_s)s\nformat = GPU-Burn\n"
             "every_s = 86400\nnodes = g[1-2]\nfeatures = a, b\n"
             "[Test:own]\nbuiltin = no\ncommand = ./train_perf\n");
    const LoadTest *burn = settings_find_test(settings, "burn");
    const LoadTest *own = settings_find_test(settings, "own");

    assert_list(settings->resume.tests, "burn|own");
    g_assert_cmpstr(burn->command, ==, "gpu_burn 90");
    g_assert_true(burn->format == FORMAT_GPU_BURN && burn->every_s == 86400);
    g_assert_cmpstr(burn->nodes, ==, "g[1-2]");
    assert_list(burn->features, "a|b");
    g_assert_true(own->format == FORMAT_EXIT_STATUS && own->timeout_s == 1800 && !own->every_s);
    g_assert_cmpstr(settings->testing.user, ==, geteuid() == 0 ? "ops" : g_get_user_name());
    g_assert_cmpstr(settings->testing.work_dir, ==, "/var/tmp");
    g_assert_cmpint(settings->testing.max_running, ==, 4);
}

static void test_builtin_times(void)
{
    static const struct {
        const char *defaults;
        const char *own;
        int duration_s;
        int timeout_s;
    } rows[] = {
        { "", "", 60, 360 },
        { "", "duration_s = 3600", 3600, 3900 },
        { "", "timeout_s = 600", 60, 600 },
        { "", "timeout_s = 30", 15, 30 },
        { "", "timeout_s = 1", 1, 1 },
        { "", "duration_s = 29\ntimeout_s = 30", 29, 30 },
        { "timeout_s = 30", "", 15, 30 },
        { "timeout_s = 30", "duration_s = 100", 100, 400 },
        { "duration_s = 900", "timeout_s = 600", 60, 600 },
        { "duration_s = 90\ntimeout_s = 30", "", 90, 390 },
        { "command = dcgmi diag\nformat = dcgmi", "", 60, 360 },
    };

    for (guint i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *text = g_strdup_printf("[DEFAULT]\n%s\n[test a]\nbuiltin = true\n%s\n",
                                                rows[i].defaults, rows[i].own);
        g_autoptr(Settings) settings = load(text);
        const LoadTest *test = settings->tests->pdata[0];

        g_assert_true(test->format == FORMAT_BUILTIN && !test->command);
        g_assert_cmpint(test->duration_s, ==, rows[i].duration_s);
        g_assert_cmpint(test->timeout_s, ==, rows[i].timeout_s);
    }
}

static void test_defaults_and_load_tests(void)
{
    g_autoptr(Settings) mixed =
        load("[DEFAULT]\nbuiltin = true\nduration_s = 5\n[test a]\n[test b]\ncommand = b\n");
    g_autoptr(Settings) older = load("[DEFAULT]\ntests = \"all\"\npartition = a, b\nuser = ann\n"
                                     "work_dir = here\n[resume]\nenabled = true\n");
    g_autoptr(Settings) variable = load("[resume]\ntests = 2\ntest_command = diag -r %(tests)s\n");

    g_assert_true(settings_find_test(mixed, "a")->builtin);
    g_assert_false(settings_find_test(mixed, "b")->builtin);
    g_assert_true(!older->resume.tests && !older->testing.partition);
    g_assert_cmpstr(older->testing.user, ==, "root");
    g_assert_null(variable->resume.tests);
}

static void test_findings(void)
{
    g_autoptr(Settings) settings =
        load("[findings old]\nnodes = g[1-2]\nfeatures = v100\ngpu-lost = note\n"
             "[findings]\ncheck-b = fault\nXid.079 = Note\n[check b]\ncommand = b\n");
    FindingsGroup **groups = (FindingsGroup **)settings->findings_groups->pdata;

    g_assert_cmpuint(settings->findings_groups->len, ==, 2);
    g_assert_true(g_hash_table_lookup(groups[0]->severities, "check-b") ==
                  GINT_TO_POINTER(SEVERITY_FAULT));
    g_assert_true(g_hash_table_lookup(groups[0]->severities, "xid.79") ==
                  GINT_TO_POINTER(SEVERITY_NOTE));
    g_assert_cmpstr(groups[1]->nodes, ==, "g[1-2]");
    assert_list(groups[1]->features, "v100");
    g_assert_cmpuint(g_hash_table_size(groups[1]->severities), ==, 1);
}

static void test_ignore_gpus(void)
{
    g_autoptr(Settings) settings =
        load("[expect a]\nignore_gpus = 00000000:3B:00.0 5b:00.0, PCI:0001:9b:00,*DGX Display*\n"
             "  GPU-ab12 1650000000001,, Tesla T4\n");

    g_assert_cmpstr(((ExpectGroup *)settings->expect_groups->pdata[0])->expect.ignore_gpus, ==,
                    "0000:3b:00.0,0000:5b:00.0,0001:9b:00.0,*DGX Display*,GPU-ab12,1650000000001,"
                    "Tesla T4");
}

static void test_comments_in_lists(void)
{
    g_autoptr(Settings) settings =
        load("[nodes]\npartitions_to_check = a # b, c\nstates_to_check = idle ; mixed, down\n"
             "exclude_nodes = gpu07 # fan, gpu08 is fine\n  gpu09; loud, gpu10\n  gpu11#x, gpu12\n"
             "  gpu13;2 fans\n  gpu14;gpu15 is fine\n"
             "include_nodes = gpu01;gpu02\n"
             "[email]\nenabled = 1\nto = a@x; b@y # and, c@z\n  d@z ; on call\n"
             "[idle]\nexempt_users = ann; bob # for now, eve\ncc = a@x,#b@y\n"
             "[expect a]\nnodes = g1 ; not, g2\nfeatures = h100 #, a100\n"
             "ignore_gpus = 3b:00.0 # RMA 7, 5b:00.0\n");
    const ExpectGroup *group = settings->expect_groups->pdata[0];

    assert_list(settings->nodes.partitions, "a");
    g_assert_cmpuint(settings->nodes.states_to_check, ==, NODE_IDLE);
    g_assert_cmpstr(settings->nodes.exclude, ==, "gpu07,gpu09,gpu11,gpu13,gpu14");
    /* It is refused when it is expanded. */
    g_assert_cmpstr(settings->nodes.include, ==, "gpu01;gpu02");
    assert_list(settings->email.to, "a@x|b@y|d@z");
    g_assert_cmpstr(settings->idle.exempt_users, ==, "ann,bob");
    assert_list(settings->idle.cc, "a@x");
    g_assert_cmpstr(group->nodes, ==, "g1");
    assert_list(group->features, "h100");
    g_assert_cmpstr(group->expect.ignore_gpus, ==, "0000:3b:00.0");
}

/* A file, and part of its error. No error may show the password, which is hunter2. */
static const char *const mistakes[][2] = {
    { "[misc]\n\ndo_drain_node = true",
      "f.ini:3: unknown key \"do_drain_node\" in [misc]; did you mean do_drain_nodes?" },
    { "[drain]\ndo_drain_nodes = true", "it is a key of [misc]" },
    { "[test]", "[test] needs a name" },
    { "[test Big]\nbuiltin = true", "f.ini:1: [test Big]: a test's name is" },
    { "[test a]\nbuiltin = false", "f.ini:1: [test a] has nothing to run" },
    { "[test a]\nbuiltin = true\ncommand = a", "f.ini:3: [test a] command: builtin is true too" },
    { "[test a]\nbuiltin = true\nformat = dcgmi", "f.ini:3: [test a] format: it is only for" },
    { "[test a]\ncommand = a\nformat = builtin", "f.ini:3: [test a] format: \"builtin\" is not" },
    { "[test a]\ncommand = a\nduration_s = 5", "f.ini:3: [test a] duration_s: it needs builtin" },
    { "[test a]\nbuiltin = 1\nduration_s = 5\ntimeout_s = 5",
      "f.ini:3: [test a] duration_s: it must" },
    { "[test a]\ncommand = dcgmi diag -r 1", "dcgmi, gpu-burn, nccl-tests or exit-status" },
    { "[test a]\ncommand = cd /opt/gpu-burn\n  ./run", "f.ini:2: [test a] command: this tool's" },
    { "[test a]\ncommand = build/all_reduce_perf -g 8", "set format" },
    { "[resume]\ntests = quik\n[test quick]\nbuiltin = 1",
      "f.ini:2: [resume] tests: unknown test \"quik\"; did you mean quick?" },
    { "[resume]\ntests = quick", "the file has no [test NAME] section" },
    { "[testing]\nwork_dir = ~/tmp", "f.ini:2: [testing] work_dir: it is a path on the nodes" },
    { "[testing]\npartition = a,b", "f.ini:2: [testing] partition: name one" },
    { "[testing]\nmax_running = 0", "from 1 to" },
    { "[emial]", "f.ini:1: unknown section [emial]; did you mean [email]?" },
    { "[default]", "did you mean [DEFAULT]?" },
    { "[ssh x]", "unknown section [ssh x]" },
    { "[ssh]\n[SSH]", "f.ini:2: duplicate section [ssh]" },
    { "[ssh]\nkeyfilename = a\nkeyfile = b", "f.ini:3: duplicate key" },
    { "[misc]\ndo_drain_nodes = ture", "f.ini:2: [misc] do_drain_nodes: \"ture\" is not true or "
                                       "false; did you mean true?" },
    { "[misc]\ndo_drain_nodes = true # now", "a comment needs a line of its own" },
    { "[misc]\ndo_drain_nodes =", "there is no value" },
    { "[misc]\ncheck_timeout_s = 30s", "\"30s\" is not a whole number" },
    { "[misc]\ncheck_timeout_s = 1__0", "is not a whole number" },
    { "[misc]\nstate_dir = \"/a\"", "in quotes" },
    { "[misc]\nstate_dir = /a ; b", "a comment needs a line of its own" },
    { "[DEFAULT]\nport = 4294967318\n[ssh]", "f.ini:2: [ssh] port: \"4294967318\" is not a whole "
                                             "number from 1 to 65535" },
    { "[ssh]\nhost_key_checking = accept_new", "did you mean accept-new?" },
    { "[ssh]\nuser = %(usr)s", "%(usr)s names no key" },
    { "[ssh]\nuser = %(user)s", "in a circle" },
    { "[nodes]\nstates_to_check = idle,alloc", "is not a node state; did you mean allocated?" },
    { "[nodes]\nstates_not_to_check = drained", "did you mean drain?" },
    { "[nodes]\ninclude_nodes =\n exclude_nodes = a", "exclude_nodes is indented" },
    { "[probe]\ntransport = local", "is not one of ssh, command" },
    { "[probe]\ntransport = command", "f.ini:2: [probe] transport: this transport needs" },
    { "[probe]\ncommand = ssh 'a", "is not closed" },
    { "[drain]\nmax_drained_nodes = 101%", "a percentage from 0% to 100%" },
    { "[drain]\nmax_drained_nodes = 0.1", "a percentage from 0% to 100%" },
    { "[email]\nenabled = true\nto =", "f.ini:2: [email] enabled: mail is enabled but has no" },
    { "[email]\nenabled = 1\nto = -oQ/tmp", "is not a mail address" },
    { "[email]\nenabled = 1\nto = a@x ; b@y", "a comment needs a line of its own" },
    { "[email]\nenabled = 1\nto = a\nfrom = Ops o@x", "or Name <address>" },
    { "[email]\nenabled = 1\nto = a\nsmtp_user = u", "also needs smtp_password" },
    { "[email]\nenabled = 1\nto = a\nsmtp_password = hunter2", "also needs smtp_user" },
    { "[email]\nsmtp_server = m:1\nsmtp_port = 2", "differs from smtp_port" },
    { "[email]\nsmtp_server = smtp://u:hunter2@m", "not a host name" },
    { "[email]\nsmtp_pasword = hunter2", "did you mean smtp_password?" },
    { "[email]\nsmtp_password hunter2", "f.ini:2: expected" },
    { "[email]\nsmtp_password hunter:2", "f.ini:2: unknown key" },
    { "[email]\nsmtp_password = %(hunter2)s", "write %% for a %" },
    { "[email]\nsmtp_port = 25\n smtp_password = hunter2", "smtp_password is indented" },
    { "[email]\nsmtp_port = 25\n smtp_pasword = hunter2", "takes one line" },
    { "[email]\nenabled = 1\nsignature = a\n smtp_password = hunter2", "is indented" },
    { "[report]\nwebhook_url = chat/hunter2", "https://" },
    { "[report]\nwebhook_url = https://chat/hunter2\nwebhook_url_file = f",
      "f.ini:3: [report] webhook_url_file: webhook_url is set too" },
    { "[idle]\nthreshold_percent = 0", "above 0 and up to 100" },
    { "[idle]\nthreshold_percent = nan", "above 0 and up to 100" },
    { "[idle]\nmail_domain = a b", "not a domain" },
    { "[prometheus]\nexporter = dgcm", "did you mean dcgm?" },
    { "[prometheus]\nutilization_metric = a{b}", "not the name of a metric" },
    { "[prometheus]\nutilization_metric = a, b", "not the name of a metric" },
    { "[prometheus]\nuser = u", "also needs password" },
    { "[prometheus]\npassword = hunter2", "also needs user" },
    { "[prometheus]\nuser = u\npassword = hunter2\ntoken_file = t", "one way to log in" },
    { "[findings]\ngpu_lost = note", "did you mean gpu-lost?" },
    { "[findings]\nxid79 = note", "did you mean xid.79?" },
    { "[findings]\ncheck-a = note", "unknown key \"check-a\"" },
    { "[findings]\nxid.79 = warn", "did you mean warning?" },
    { "[findings]\nxid.79 = note\nxid.079 = fault", "f.ini:3: duplicate key xid.79" },
    { "[findings]\nnodes = g1", "f.ini:2: nodes needs a section with a name" },
    { "[findings a]\nnode = g1", "in [findings a]; did you mean nodes?" },
    { "[findings a]\ngpu-lost = bad", "[findings a] gpu-lost: " },
    { "[expect a]\nignore_gpus = 3b:00", "\"3b:00\" is not a PCI address" },
    { "[expect a]\nignore_gpus = 0000:3b:00.9", "is not a PCI address" },
    { "[expect a]\nignore_gpus = 2 3", "an index can pass to another GPU" },
    { "[expect a]\nignore_gpus = GPU 2", "an index can pass to another GPU" },
    { "[expect a]\nignore_gpus = 3b:00.0, \"*T4\"", "leave out the quotes" },
    { "[expect a]\nnodes = # gpu07", "the value is only a comment" },
    { "[check]", "needs a name" },
    { "[check a]", "has no command" },
    { "[check a_B]\ncommand = x", "lower-case letters, digits and dashes" },
    { "[check a]\ncommand = x\n[check:a]", "f.ini:3: duplicate section [check a]" },
    { "[expect a]\nports = 8\n[expect a]", "f.ini:3: duplicate section [expect a]; the first is on "
                                           "line 1; give each its own name" },
    { "[misc]\ndo_drain_nodes = 0\n[ssh]\n[misc]\ndo_drain_nodes = 1",
      "f.ini:5: duplicate key do_drain_nodes; the first is on line 2" },
    { "[expect a]\nnvlink = 4", "in [expect a]; did you mean nvlinks?" },
};

static void test_mistakes(void)
{
    for (guint i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        scratch_write("f.ini", mistakes[i][0]);
        assert_refused("f.ini", 0, mistakes[i][1]);
    }
}

static void test_unreadable(void)
{
    assert_refused("absent.ini", 0, "absent.ini: cannot read the configuration: No such file");
    assert_refused(".", 0, "is a directory");
    assert_refused("/dev/zero", 0, "over the limit of 1 MiB");
}

static void assert_code(const char *path, ConfigFlags flags, CheckerError code)
{
    g_autoptr(GError) error = NULL;

    g_assert_null(config_load(path, flags, codes, &error));
    g_assert_error(error, CHECKER_ERROR, (int)code);
}

static void test_error_codes(void)
{
    scratch_write("f.ini", "[ssh]\nport = No such file");
    assert_code("f.ini", 0, CHECKER_ERROR_FAILED);
    assert_code("absent.ini", 0, CHECKER_ERROR_NO_FILE);
    if (!g_file_test(SYSCONFDIR "/gpu-checker.ini", G_FILE_TEST_EXISTS))
        assert_code(NULL, CONFIG_NO_WORKING_DIR | CONFIG_REQUIRED, CHECKER_ERROR_NO_CONFIG);
    g_chmod("f.ini", 0);
    if (geteuid() != 0)
        assert_code("f.ini", 0, CHECKER_ERROR_DENIED);
}

static void assert_chosen(const char *path, ConfigFlags flags, const char *user)
{
    g_autoptr(Settings) settings = config_load(path, flags, codes, NULL);

    g_assert_nonnull(settings);
    g_assert_cmpstr(settings->ssh.user, ==, user);
}

static void test_search(void)
{
    scratch_write("named.ini", "[ssh]\nuser = named");
    scratch_write("variable.ini", "[ssh]\nuser = variable");
    scratch_write("gpu_checker_config.ini", "[ssh]\nuser = here");
    g_setenv("GPU_CHECKER_CONFIG", "variable.ini", TRUE);
    assert_chosen("named.ini", 0, "named");
    assert_chosen(NULL, 0, "variable");
    g_unsetenv("GPU_CHECKER_CONFIG");
    assert_chosen(NULL, CONFIG_REQUIRED, "here");
    if (g_file_test(SYSCONFDIR "/gpu-checker.ini", G_FILE_TEST_EXISTS))
        return;
    assert_chosen(NULL, CONFIG_NO_WORKING_DIR, "root");
    assert_refused(NULL, CONFIG_NO_WORKING_DIR | CONFIG_REQUIRED, "no configuration file");
}

static void test_working_directory_trust(void)
{
    static const char name[] = "gpu_checker_config.ini";

    scratch_write(name, "[ssh]\nuser = here");
    g_chmod(".", 01777);
    assert_refused(NULL, 0, "its directory is world-writable");
    g_chmod(".", 0700);
    g_chmod(name, 0666);
    assert_refused(NULL, 0, "it is world-writable");
    assert_chosen(name, 0, "here");
    g_chmod(name, 0644);
    if (geteuid() == 0 && chown(name, 1, 1) == 0)
        assert_refused(NULL, 0, "it belongs to another user");
    g_assert_cmpint(g_rename(name, "moved.ini"), ==, 0);
    g_assert_cmpint(symlink("moved.ini", name), ==, 0);
    assert_refused(NULL, 0, "it is a symbolic link");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_unsetenv("GPU_CHECKER_CONFIG");
    g_test_add_func("/config/defaults", test_defaults);
    g_test_add_func("/config/old-file", test_old_file);
    g_test_add_func("/config/empty-and-unread-values", test_empty_and_unread_values);
    g_test_add_func("/config/new-settings", test_new_settings);
    g_test_add_func("/config/no-break-spaces", test_no_break_spaces);
    g_test_add_func("/config/recipients", test_recipients);
    g_test_add_func("/config/mail-server", test_mail_server);
    g_test_add_func("/config/named-sections", test_named_sections);
    g_test_add_func("/config/load-tests", test_load_tests);
    g_test_add_func("/config/builtin-times", test_builtin_times);
    g_test_add_func("/config/defaults-and-load-tests", test_defaults_and_load_tests);
    g_test_add_func("/config/mistakes", test_mistakes);
    g_test_add_func("/config/unreadable", test_unreadable);
    g_test_add_func("/config/error-codes", test_error_codes);
    g_test_add_func("/config/search", test_search);
    g_test_add_func("/config/working-directory-trust", test_working_directory_trust);
    g_test_add_func("/config/findings", test_findings);
    g_test_add_func("/config/ignore-gpus", test_ignore_gpus);
    g_test_add_func("/config/comments-in-lists", test_comments_in_lists);
    return scratch_run_tests();
}
