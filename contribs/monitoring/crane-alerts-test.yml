# promtool test rules crane-alerts-test.yml
# Each alert must fire for the cluster crane-sick, not too early, and never for crane-sound.
rule_files: [crane-alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: up{job="crane-sick", instance="a"}
        values: 0x90
      - series: up{job="crane-sound", instance="a"}
        values: 0x90
      - series: up{job="crane-sick", instance="b"}
        values: 0x90
      - series: up{job="crane-sound", instance="b"}
        values: 1x90
    alert_rule_test:
      - {alertname: CraneMetricsMissing, eval_time: 4m}
      - alertname: CraneMetricsMissing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: crane-sick, severity: critical}
            exp_annotations:
              summary: "No gateway of crane-sick can be scraped"
              description: "Run `crane status` on the controller's machine."

  - interval: 1m
    input_series:
      - series: crane_controller_up{job="crane-sick", instance="a"}
        values: 0x90
      - series: crane_controller_up{job="crane-sound", instance="a"}
        values: 0x90
      - series: crane_controller_up{job="crane-sick", instance="b"}
        values: 0x90
      - series: crane_controller_up{job="crane-sound", instance="b"}
        values: 1x90
    alert_rule_test:
      - {alertname: CraneControllerDown, eval_time: 1m}
      - alertname: CraneControllerDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: crane-sick, severity: critical}
            exp_annotations:
              summary: "No controller of crane-sick answers"
              description: "Running jobs go on, and none starts. Run `scontrol ping`, and read the controller's log."

  - interval: 1m
    input_series:
      - series: crane_controller_start_time_seconds{job="crane-sick"}
        values: 1 1 2 3 4x20
      - series: crane_controller_start_time_seconds{job="crane-sound"}
        values: 1 1 2x20
    alert_rule_test:
      - {alertname: CraneControllerRestarting, eval_time: 3m}
      - alertname: CraneControllerRestarting
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: crane-sick, severity: warning}
            exp_annotations:
              summary: "The controller of crane-sick keeps restarting or failing over"
              description: "Read the controllers' logs."

  - interval: 1m
    input_series:
      - series: crane_journal_full{job="crane-sick"}
        values: 1x90
      - series: crane_journal_full{job="crane-sound"}
        values: 0x90
    alert_rule_test:
      - {alertname: CraneJournalFull, eval_time: 0m}
      - alertname: CraneJournalFull
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: crane-sick, severity: critical}
            exp_annotations:
              summary: "The journal of crane-sick has no room"
              description: "Submissions are refused, and no job starts. Free space in StateSaveLocation."

  - interval: 1m
    input_series:
      - series: crane_journal_commit_seconds_bucket{job="crane-sick", le="0.1"}
        values: 0+0x90
      - series: crane_journal_commit_seconds_bucket{job="crane-sound", le="0.1"}
        values: 0+10x90
      - series: crane_journal_commit_seconds_bucket{job="crane-sick", le="1.6"}
        values: 0+10x90
      - series: crane_journal_commit_seconds_bucket{job="crane-sound", le="1.6"}
        values: 0+10x90
      - series: crane_journal_commit_seconds_bucket{job="crane-sick", le="+Inf"}
        values: 0+10x90
      - series: crane_journal_commit_seconds_bucket{job="crane-sound", le="+Inf"}
        values: 0+10x90
    alert_rule_test:
      - {alertname: CraneJournalSlow, eval_time: 9m}
      - alertname: CraneJournalSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: crane-sick, severity: warning}
            exp_annotations:
              summary: "Commits of crane-sick are slow"
              description: "Every submission and start waits for the disk of StateSaveLocation, or for etcd."

  - interval: 1m
    input_series:
      - series: crane_scheduler_pass_seconds_bucket{job="crane-sick", le="0.1"}
        values: 0+0x90
      - series: crane_scheduler_pass_seconds_bucket{job="crane-sound", le="0.1"}
        values: 0+10x90
      - series: crane_scheduler_pass_seconds_bucket{job="crane-sick", le="1.6"}
        values: 0+10x90
      - series: crane_scheduler_pass_seconds_bucket{job="crane-sound", le="1.6"}
        values: 0+10x90
      - series: crane_scheduler_pass_seconds_bucket{job="crane-sick", le="+Inf"}
        values: 0+10x90
      - series: crane_scheduler_pass_seconds_bucket{job="crane-sound", le="+Inf"}
        values: 0+10x90
    alert_rule_test:
      - {alertname: CraneSchedulingSlow, eval_time: 9m}
      - alertname: CraneSchedulingSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: crane-sick, severity: warning}
            exp_annotations:
              summary: "Scheduling passes of crane-sick are slow"
              description: "See `sdiag`, and whether the controller's machine lacks CPU or memory."

  - interval: 1m
    input_series:
      - series: crane_accounting_up{job="crane-sick"}
        values: 0x90
      - series: crane_accounting_up{job="crane-sound"}
        values: 0x5 1x80
    alert_rule_test:
      - {alertname: CraneAccountingDown, eval_time: 9m}
      - alertname: CraneAccountingDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: crane-sick, severity: warning}
            exp_annotations:
              summary: "Accounting of crane-sick is down"
              description: "The journal is kept for it, up to AccountingBacklog. Run `crane status`."

  - interval: 1m
    input_series:
      - series: crane_accounting_lag_seconds{job="crane-sick"}
        values: 301+60x90
      - series: crane_accounting_lag_seconds{job="crane-sound"}
        values: 2x90
    alert_rule_test:
      - {alertname: CraneAccountingBehind, eval_time: 9m}
      - alertname: CraneAccountingBehind
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: crane-sick, severity: warning}
            exp_annotations:
              summary: "Accounting of crane-sick is over five minutes behind"
              description: "Check cranedbd's log and its database."

  - interval: 1m
    input_series:
      - series: crane_nodes{job="crane-sick", instance="a", state="down"}
        values: 2x90
      - series: crane_nodes{job="crane-sound", instance="a", state="down"}
        values: 0x90
      - series: crane_nodes{job="crane-sick", instance="b", state="down"}
        values: 2x90
      - series: crane_nodes{job="crane-sound", instance="b", state="down"}
        values: 0x90
      - series: crane_nodes{job="crane-sick", instance="a", state="silent"}
        values: 1x90
      - series: crane_nodes{job="crane-sound", instance="a", state="silent"}
        values: 0x90
      - series: crane_nodes{job="crane-sick", instance="a", state="drained"}
        values: 7x90
      - series: crane_nodes{job="crane-sound", instance="a", state="drained"}
        values: 7x90
    alert_rule_test:
      - {alertname: CraneNodesDown, eval_time: 14m}
      - alertname: CraneNodesDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: crane-sick, severity: warning}
            exp_annotations:
              summary: "Nodes of crane-sick are down or silent: 3"
              description: "`sinfo -R` gives the reasons."

  - interval: 1m
    input_series:
      - series: crane_partition_cpus{job="crane-sick", partition="gpu", state="unavailable"}
        values: 60x90
      - series: crane_partition_cpus{job="crane-sound", partition="gpu", state="unavailable"}
        values: 30x90
      - series: crane_partition_cpus{job="crane-sick", partition="gpu", state="idle"}
        values: 40x90
      - series: crane_partition_cpus{job="crane-sound", partition="gpu", state="idle"}
        values: 70x90
    alert_rule_test:
      - {alertname: CranePartitionDegraded, eval_time: 14m}
      - alertname: CranePartitionDegraded
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: crane-sick, partition: gpu, severity: critical}
            exp_annotations:
              summary: "Most CPUs of partition gpu are out of service"
              description: "`sinfo -R` gives the reasons."

  - interval: 1m
    input_series:
      - series: crane_jobs{job="crane-sick", state="pending"}
        values: 5x90
      - series: crane_jobs{job="crane-sound", state="pending"}
        values: 5x90
      - series: crane_jobs{job="crane-sick", state="running"}
        values: 0x90
      - series: crane_jobs{job="crane-sound", state="running"}
        values: 0x90
      - series: crane_jobs_started_total{job="crane-sick"}
        values: 9x90
      - series: crane_jobs_started_total{job="crane-sound"}
        values: 9+1x90
    alert_rule_test:
      - {alertname: CraneQueueStalled, eval_time: 50m}
      - alertname: CraneQueueStalled
        eval_time: 70m
        exp_alerts:
          - exp_labels: {job: crane-sick, severity: warning}
            exp_annotations:
              summary: "Jobs of crane-sick wait, and none runs"
              description: "`crane why JOB` says what a job waits for."

  - interval: 1m
    input_series:
      - series: crane_jobs_ended_total{job="crane-sick", state="node_failed"}
        values: 0+1x90
      - series: crane_jobs_ended_total{job="crane-sound", state="node_failed"}
        values: 3x90
      - series: crane_jobs_ended_total{job="crane-sick", state="failed"}
        values: 0+9x90
      - series: crane_jobs_ended_total{job="crane-sound", state="failed"}
        values: 0+9x90
    alert_rule_test:
      - {alertname: CraneJobsLostToNodes, eval_time: 2m}
      - alertname: CraneJobsLostToNodes
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: crane-sick, severity: warning}
            exp_annotations:
              summary: "Node failures are ending jobs of crane-sick"
              description: "`sacct -a -s NODE_FAIL -S now-1hour -E now -o JobID,NodeList` lists them."
