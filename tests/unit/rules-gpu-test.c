/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules about readings, each firing and not firing. */
#include "rules-fixture.h"

/* Else a node that some rule drained could never come back. */
static void test_healthy_passes_every_rule(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_expect(node, "ok");
    for (const char *const *code = rules_codes(); *code; code++) {
        /* That one needs Slurm's jobs as well. */
        Outcome wanted = g_str_equal(*code, CODE_LEFTOVER) ? OUTCOME_UNKNOWN : OUTCOME_PASS;

        g_assert_cmpstr(fixture_outcome(node, *code) == wanted ? *code : NULL, ==, *code);
    }
}

static const struct {
    const char *element;
    const char *content;
    const char *summary;
} readings[] = {
    { "gpu_temp", "GPU is lost", "faulty gpu-lost:fault" },
    { "gpu_util", "GPU is lost", "faulty gpu-lost:fault" },
    { "performance_state", "Unknown Error", "faulty gpu-lost:fault" },
    { "current_ecc", "Unknown Error", "faulty gpu-lost:fault" },
    { "used", "Unknown Error", "faulty gpu-lost:fault" },
    { "used", "Insufficient Permissions", "ok" },
    { "gpu_util", "Unknown Error", "ok" },
    { "performance_state", "[GPU requires reset]", "faulty gpu-needs-reset:fault" },
    { "gpu_recovery_action", "Reset", "faulty recovery-action:fault" },
    { "gpu_recovery_action", "Reboot", "faulty recovery-action:fault" },
    { "gpu_recovery_action", "Drain and Reset", "faulty recovery-action:fault" },
    { "gpu_recovery_action", "Drain P2P", "warning recovery-advised:warning" },
    { "gpu_recovery_action", "Something New", "warning recovery-advised:warning" },
    { "gpu_recovery_action", "N/A", "ok" },
    { "reset_required", "Yes", "faulty recovery-action:fault" },
    { "drain_and_reset_recommended", "Yes", "faulty recovery-action:fault" },
    { "dram_uncorrectable", "1", "faulty ecc-uncorrectable:fault" },
    { "sram_uncorrectable_parity", "1", "faulty ecc-uncorrectable:fault" },
    { "sram_uncorrectable_secded", "18446744073709551615", "faulty ecc-uncorrectable:fault" },
    { "volatile",
      "<sram_uncorrectable>2</sram_uncorrectable><dram_uncorrectable>N/A</dram_uncorrectable>",
      "faulty ecc-uncorrectable:fault" },
    { "volatile", "<double_bit><total>1</total></double_bit>", "faulty ecc-uncorrectable:fault" },
    { "volatile", "<single_bit><total>900</total></single_bit>", "ok" },
    { "dram_correctable", "9999999", "ok" },
    { "dram_correctable", "20000000", "warning ecc-corrected:warning" },
    { "volatile", "<sram_correctable>99999999999</sram_correctable>",
      "warning ecc-corrected:warning" },
    { "volatile", "<single_bit><total>60000000</total></single_bit>",
      "warning ecc-corrected:warning" },
    { "aggregate", "<dram_correctable>60000000</dram_correctable>", "ok" },
    { "mig_devices",
      "<mig_device><ecc_error_count><volatile_count><sram_uncorrectable>1</sram_uncorrectable>"
      "</volatile_count></ecc_error_count></mig_device>",
      "faulty ecc-uncorrectable:fault" },
    { "current_ecc", "Disabled", "warning ecc-disabled:warning" },
    { "sram_threshold_exceeded", "Yes", "faulty sram-threshold:fault" },
    { "unrepairable_memory", "Yes", "faulty memory-unrepairable:fault" },
    { "remapped_row_failure", "Yes", "faulty remap-failed:fault" },
    { "remapped_row_pending", "Yes", "warning remap-pending:warning" },
    { "remapped_rows", "N/A", "ok" },
    { "retired_count", "59", "ok" },
    { "retired_count", "60", "faulty retired-pages:fault" },
    { "pending_retirement", "Yes", "warning retirement-pending:warning" },
    { "pending_blacklist", "Yes", "warning retirement-pending:warning" },
    { "channel_repair_pending", "Yes", "warning repair-pending:warning" },
    { "tpc_repair_pending", "Yes", "warning repair-pending:warning" },
    { "clocks_event_reason_hw_slowdown", "Active", "warning hw-slowdown:warning" },
    { "clocks_event_reason_hw_thermal_slowdown", "Active", "warning hw-slowdown:warning" },
    { "clocks_event_reason_hw_power_brake_slowdown", "Active", "warning power-brake:warning" },
    { "clocks_event_reason_sw_thermal_slowdown", "Active", "warning thermal-slowdown:warning" },
    { "gpu_temp", "85 C", "ok" },
    { "gpu_temp", "86 C", "warning too-hot:warning" },
    { "state", "In Progress", "faulty fabric-not-ready:fault" },
    { "state", "Not Started", "faulty fabric-not-ready:fault" },
    { "state", "Not Supported", "ok" },
    { "status", "Insufficient Resources", "faulty fabric-failed:fault" },
    { "status", "Insufficient Permissions", "faulty fabric-failed:fault" },
    { "status", "Not Supported", "warning fabric-absent:warning" },
    { "status", "N/A", "ok" },
    { "summary", "Unhealthy", "faulty fabric-failed:fault" },
    { "summary", "Limited Capacity", "warning fabric-degraded:warning" },
    { "summary", "N/A", "ok" },
    { "bandwidth", "Degraded", "warning fabric-degraded:warning" },
    { "current_link_width", "8x", "warning pcie-narrow:warning" },
    { "current_link_gen", "3", "warning pcie-slow:warning" },
    { "license_status", "Unlicensed (Restricted)", "warning vgpu-unlicensed:warning" },
    { "license_status", "Licensed (Expiry: N/A)", "ok" },
    { "vbios_version", "96.00.74.00.01", "warning vbios-version:warning" },
    { "persistence_mode", "Disabled", "ok persistence-off:note" },
};

static void test_readings(void)
{
    for (guint i = 0; i < G_N_ELEMENTS(readings); i++) {
        g_autoptr(Evidence) node = fixture_node();
        g_autoptr(Verdict) verdict = NULL;
        const Finding *finding = NULL;

        g_test_message("%s: %s", readings[i].element, readings[i].content);
        fixture_set(node, 2, readings[i].element, readings[i].content);
        fixture_expect(node, readings[i].summary);
        fixture_filter(node, SECTION_XML, fixture_awks()[0]);
        fixture_expect(node, readings[i].summary);

        verdict = fixture_judge(node);
        if (verdict->findings->len == 0)
            continue;
        finding = verdict->findings->pdata[0];
        g_assert_cmpint(finding->gpu.index, ==, 2);
        g_assert_cmpstr(finding->gpu.pci, ==, "0000:2a:00.0");
        g_assert_cmpstr(finding->gpu.serial, ==, "1700000000002");
        g_assert_true(g_str_has_prefix(finding->gpu.uuid, "GPU-00000002-"));
        g_assert_cmpint(verdict_outcome(verdict, finding->code), ==, OUTCOME_FAIL);

        criteria_set_severity(node->criteria, finding->code, SEVERITY_IGNORE);
        fixture_expect(node, "ok");
    }
}

static gboolean escalates(const Evidence *node)
{
    g_autoptr(Verdict) verdict = fixture_judge(node);

    return verdict_first(verdict, SEVERITY_WARNING)->escalates;
}

static void test_power_brake_on_an_old_driver(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_replace(
        node, SECTION_XML, "<fan_speed>",
        "<clocks_throttle_reasons><clocks_throttle_reason_hw_slowdown>Active"
        "</clocks_throttle_reason_hw_slowdown><clocks_throttle_reason_hw_power_brake_slowdown>"
        "Active</clocks_throttle_reason_hw_power_brake_slowdown></clocks_throttle_reasons>"
        "<fan_speed>");
    fixture_set(node, 0, "clocks_event_reasons", "");
    fixture_expect(node, "warning power-brake:warning");
    g_assert_true(escalates(node));
    criteria_set_severity(node->criteria, "power-brake", SEVERITY_WARNING);
    g_assert_false(escalates(node));
}

static void test_missing_readings(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_set(node, 1, "remapped_rows", "N/A");
    g_assert_cmpint(fixture_outcome(node, "remap-failed"), ==, OUTCOME_UNKNOWN);
    /* A display card beside the others has no such reading to give. */
    fixture_set(node, 1, "product_name", "NVIDIA Display");
    g_assert_cmpint(fixture_outcome(node, "remap-failed"), ==, OUTCOME_PASS);
    fixture_set(node, 1, "current_mig", "Enabled");
    fixture_set(node, 1, "mig_devices", "<mig_device></mig_device>");
    g_assert_cmpint(fixture_outcome(node, "remap-failed"), ==, OUTCOME_UNKNOWN);

    fixture_set_all(node, "fabric", "N/A");
    g_assert_cmpint(fixture_outcome(node, "fabric-failed"), ==, OUTCOME_UNKNOWN);
    fixture_expect(node, "ok");
}

static void test_ecc_off_everywhere(void)
{
    g_autoptr(Evidence) node = fixture_node();

    for (int gpu = 0; gpu < 3; gpu++)
        fixture_set(node, gpu, "current_ecc", "Disabled");
    fixture_set(node, 3, "product_name", "NVIDIA Other");
    fixture_expect(node, "ok");
}

static void test_licence_by_mode(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_set(node, 0, "license_status", "Unlicensed");
    fixture_set(node, 0, "virtualization_mode", "VGPU");
    fixture_expect(node, "warning vgpu-unlicensed:warning");
    fixture_set(node, 0, "virtualization_mode", "Pass-Through");
    fixture_filter(node, SECTION_XML, fixture_awks()[0]);
    fixture_expect(node, "ok");
}

static void test_driver_version(void)
{
    g_autoptr(Evidence) node = fixture_node();

    fixture_replace(node, SECTION_XML, "580.65.06", "550.163.01");
    fixture_expect(node, "ok");
    fixture_replace(node, SECTION_XML, "550.163.01", "580.65.061");
    fixture_expect(node, "warning driver-version:warning");
    fixture_replace(node, SECTION_XML, "<driver_version>580.65.061</driver_version>",
                    "<kmd_version>615.71.09</kmd_version>");
    fixture_expect_message(node, "driver-version", "the driver is 615.71.09, not");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rules/healthy-passes-every-rule", test_healthy_passes_every_rule);
    g_test_add_func("/rules/readings", test_readings);
    g_test_add_func("/rules/power-brake-on-an-old-driver", test_power_brake_on_an_old_driver);
    g_test_add_func("/rules/missing-readings", test_missing_readings);
    g_test_add_func("/rules/ecc-off-everywhere", test_ecc_off_everywhere);
    g_test_add_func("/rules/licence-by-mode", test_licence_by_mode);
    g_test_add_func("/rules/driver-version", test_driver_version);
    return g_test_run();
}
