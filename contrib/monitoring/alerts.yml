# SPDX-License-Identifier: GPL-2.0-or-later
# Prometheus alert rules for gpu-checker: name this file under rule_files.
# The times suit a sweep every five minutes. See gpu-checker-monitoring(7).
groups:
  - name: gpu-checker
    rules:
      - alert: GpuCheckerStopped
        expr: time() - gpu_checker_last_complete_sweep_timestamp_seconds > 1200
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The checker on {{ $labels.instance }} has stopped completing sweeps"
          description: "Broken GPUs are not being found. Check its timer and its error log, and run gpu-checker doctor."

      # The second half notices when one of several checkers stops sending metrics.
      - alert: GpuCheckerAbsent
        expr: >-
          absent(gpu_checker_last_sweep_success)
          or (max_over_time(gpu_checker_last_sweep_success[1d]) unless gpu_checker_last_sweep_success)
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: "No metrics arrive from gpu-checker{{ with $labels.instance }} on {{ . }}{{ end }}"
          description: "Check that node_exporter is scraped, and that it reads the folder of metrics_file."

      - alert: GpuCheckerFailing
        expr: gpu_checker_last_sweep_success == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Sweeps on {{ $labels.instance }} are failing"
          description: "Its error log says why."

      - alert: GpuCheckerNoticesUndelivered
        expr: gpu_checker_notices_undelivered > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} of gpu-checker's notices cannot be delivered"
          description: "Check the mail server or the webhook. The notices are kept, and each sweep tries again."

      - alert: GpuDrainsHeld
        expr: gpu_checker_drains_held > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} faulty nodes are still in service: draining them would exceed max_drained_nodes"
          description: "Look for a common cause, such as a driver upgrade, in gpu-checker status."

      - alert: GpuNodeFaultyInService
        expr: >-
          gpu_checker_node_result{result="faulty"}
          and ignoring (result) gpu_checker_node_in_service == 1
          unless ignoring (result) gpu_checker_node_silenced
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.node }} is faulty and still takes jobs"
          description: "gpu-checker status says why it is not drained."

      # Not on the result: later sweeps may skip a node that has been drained.
      - alert: GpuIncidentOpen
        expr: gpu_checker_incident_start_timestamp_seconds unless ignoring (code) gpu_checker_node_silenced
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} has a GPU fault: {{ $labels.code }}"
          description: "See gpu-checker history {{ $labels.node }}, and gpu-checker-findings(7) for the remedy."

      - alert: GpuNodeUnchecked
        expr: >-
          gpu_checker_node_result{result="unknown"}
          and ignoring (result) gpu_checker_node_in_service == 1
          unless ignoring (result) gpu_checker_node_silenced
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} takes jobs but cannot be checked"
          description: "gpu-checker check {{ $labels.node }} says why."
