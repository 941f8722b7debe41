/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The configuration, checked and with defaults filled in. gpu-checker.ini(5) says what each
 * setting means. Paths are absolute. A string or list is NULL when it is absent or empty, unless
 * its comment says otherwise.
 */
#pragma once

#include "model/evidence.h"
#include "util/log.h"
#include "util/smtp.h"

typedef struct {
    char **partitions;         /* NULL if absent, but an empty list if empty */
    guint states_to_check;     /* NodeState bits */
    guint states_not_to_check; /* likewise */
    char *include;             /* host lists, not yet expanded */
    char *exclude;
} NodeSettings;

typedef enum { HOST_KEYS_ACCEPT_NEW, HOST_KEYS_STRICT, HOST_KEYS_OFF } HostKeyChecking;

typedef struct {
    char *user;
    char *keyfile;
    int port;
    char *known_hosts;
    HostKeyChecking host_key_checking;
    char *key_exchange;
    int connect_timeout_s;
    int fanout;
} SshSettings;

typedef enum { TRANSPORT_SSH, TRANSPORT_COMMAND, TRANSPORT_LOCAL } Transport;

typedef struct {
    Transport transport;
    char **command; /* an argument list, in which {node} and {address} are still to be filled in */
    char *nvidia_smi; /* a path on the nodes, so never made absolute here */
    int deadline_s;
    char *daemons; /* joined by commas */
} ProbeSettings;

typedef struct {
    gboolean do_drain_nodes;
    int check_timeout_s;
    char *state_dir;
    char *slurm_conf;
    int slurm_timeout_s;
    int sweep_timeout_s;
    int history_days;
} MiscSettings;

/* A number of nodes, or a percentage of them. */
typedef struct {
    gboolean is_percent;
    double value;
} Quota;

typedef struct {
    int confirm_delay_s;
    int boot_grace_s;
    Quota max_drained_nodes;
} DrainSettings;

typedef struct {
    gboolean enabled;
    int after_passes;
    int after_s;
    int max_per_week;
    char *test_command;
    int test_timeout_s;
    char **tests; /* names of LoadTests */
    gboolean reboot;
    int max_rebooting;
} ResumeSettings;

typedef struct {
    char *partition;
    char *user;
    char *account;
    char *qos;
    int max_running;
    char *work_dir; /* a path on the nodes */
} TestingSettings;

typedef struct {
    gboolean standalone;
} HookSettings;

typedef struct {
    char *metrics_file;
    char *webhook_url;
    char *webhook_url_file;
    char *command;
    int command_timeout_s;
} ReportSettings;

/* A number that is 0 turns its feature off. */
typedef struct {
    int window_s;
    double threshold_percent;
    int repeat_s;
    int start_window_s;
    double low_percent;
    int cancel_after_mails;
    double exempt_memory_percent;
    char **reply_to;
    char *mail_domain;
    char *address_map; /* a file, like the template; both are read only when mail is written */
    char *template_file;
    char **cc;
    char *exempt_users; /* joined by commas, like the rest */
    char *exempt_accounts;
    char *exempt_qos;
    char *exempt_partitions;
    char *exempt_namespaces;

    /* To which jobs an [idle NAME] section applies. */
    char *partitions;
    char *qos;
    gboolean interactive;
} IdleSettings;

/* An [idle NAME] section. It applies to the jobs that match all that it names. */
typedef struct {
    char *section;
    IdleSettings values;
    GPtrArray *stated; /* the keys that it has, as config/ knows them */
    gboolean by_interactive;
} IdleGroup;

typedef struct {
    char *publish_dir;
    gboolean notify_owner;
} JobsSettings;

typedef enum {
    EXPORTER_DCGM,
    EXPORTER_NVIDIA_GPU,
    EXPORTER_PRINCETON,
    EXPORTER_ARENA,
    EXPORTER_NAUTILUS
} Exporter;

/* What an exporter calls things. In Settings, what is NULL or 0 is left to the preset. */
typedef struct {
    const char *uuid_label; /* any of these, joined by commas */
    const char *utilization_metric;
    double utilization_scale; /* times this gives percent */
    const char *memory_used_metric;
    const char *memory_total_metric; /* the sum of these, joined by commas */
    double memory_scale;             /* times this gives bytes */
    const char *mig_metric;
    double mig_scale;
    const char *mig_label;     /* has the GPU instance's id */
    const char *video_metrics; /* joined by commas */
    const char *controller_metric;
    double video_scale; /* these two are no settings: each is the utilisation's that came with it */
    double controller_scale;
} MetricNames;

typedef struct {
    char *url;
    Exporter exporter;
    char *match; /* label filters, without braces */
    MetricNames names;
    char *ca_file;
    char *token_file;
    char *user;
    char *password;
    char *password_file;
    int timeout_s;
} PrometheusSettings;

typedef struct {
    char *kubeconfig;
    char *context;
    char *server;
    char *token_file;
    char *ca_file;
    int timeout_s;
    int page_size;
    char *prometheus_namespace;
    char *prometheus_selector;
    char *checkpoint_file; /* a path on the nodes */
    char *mail_annotation;
    char **role_bindings;
} KubernetesSettings;

/* An [expect NAME] section. It applies to the nodes that match all that it names. */
typedef struct {
    char *section; /* as settings_origin() wants it */
    char *nodes;   /* a host list */
    char **features;
    Expectations expect;
} ExpectGroup;

/* A [findings NAME] section, which applies to nodes in the same way. */
typedef struct {
    char *section;
    char *nodes;
    char **features;
    GHashTable *severities; /* from a code or "xid.N" to its Severity */
} FindingsGroup;

/* A [check NAME] section, which applies to nodes in the same way. */
typedef struct {
    char *section;
    char *nodes;
    char **features;
    char *code; /* check-NAME */
    char *command;
    int timeout_s;
    Severity severity;
} SiteCheck;

typedef enum {
    FORMAT_DCGMI,
    FORMAT_GPU_BURN,
    FORMAT_NCCL_TESTS,
    FORMAT_EXIT_STATUS,
    FORMAT_BUILTIN, /* no value of "format": it is set by "builtin" */
} TestFormat;

/* A [test NAME] section, which applies to nodes in the same way. */
typedef struct {
    char *section;
    char *nodes;
    char **features;
    char *name;
    char *command; /* NULL for the built-in test */
    TestFormat format;
    gboolean builtin;
    int duration_s; /* of the built-in test */
    int timeout_s;
    int every_s; /* 0 if it is not scheduled */
} LoadTest;

typedef struct {
    char *path; /* NULL when running on defaults */
    NodeSettings nodes;
    SshSettings ssh;
    ProbeSettings probe;
    EmailSettings email;
    LoggerSettings logger;
    MiscSettings misc;
    DrainSettings drain;
    ResumeSettings resume;
    TestingSettings testing;
    HookSettings hook;
    ReportSettings report;
    IdleSettings idle;
    JobsSettings jobs;
    PrometheusSettings prometheus;
    KubernetesSettings kubernetes;
    GPtrArray *findings_groups; /* FindingsGroup: [findings], then the named ones in file order */
    GPtrArray *expect_groups;   /* ExpectGroup, in file order */
    GPtrArray *idle_groups;     /* IdleGroup, in file order */
    GPtrArray *checks;          /* SiteCheck, in file order */
    GPtrArray *tests;           /* LoadTest, in file order */
    GHashTable *origins;        /* from "SECTION.KEY" to "FILE:LINE", for what the file states */
} Settings;

/* Where the file states that key, as FILE:LINE; NULL if it does not. */
const char *settings_origin(const Settings *settings, const char *section, const char *key);

/* The test with that name, or NULL. */
const LoadTest *settings_find_test(const Settings *settings, const char *name);
