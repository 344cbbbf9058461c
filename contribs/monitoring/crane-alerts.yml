# Alerts for Crane. They tell clusters apart by the label `job`, and count a cluster once however
# many of its gateways are scraped. The first needs "crane" to be in the job's name.
groups:
  - name: crane
    rules:
      - alert: CraneMetricsMissing
        expr: max by (job) (up{job=~".*crane.*"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No gateway of {{ $labels.job }} can be scraped"
          description: "Run `crane status` on the controller's machine."

      - alert: CraneControllerDown
        expr: max by (job) (crane_controller_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No controller of {{ $labels.job }} answers"
          description: "Running jobs go on, and none starts. Run `scontrol ping`, and read the controller's log."

      - alert: CraneControllerRestarting
        expr: max by (job) (changes(crane_controller_start_time_seconds[30m])) > 2
        labels: {severity: warning}
        annotations:
          summary: "The controller of {{ $labels.job }} keeps restarting or failing over"
          description: "Read the controllers' logs."

      - alert: CraneJournalFull
        expr: max by (job) (crane_journal_full) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The journal of {{ $labels.job }} has no room"
          description: "Submissions are refused, and no job starts. Free space in StateSaveLocation."

      - alert: CraneJournalSlow
        expr: >-
          histogram_quantile(0.9,
          sum by (job, le) (rate(crane_journal_commit_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Commits of {{ $labels.job }} are slow"
          description: "Every submission and start waits for the disk of StateSaveLocation, or for etcd."

      - alert: CraneSchedulingSlow
        expr: >-
          histogram_quantile(0.9,
          sum by (job, le) (rate(crane_scheduler_pass_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Scheduling passes of {{ $labels.job }} are slow"
          description: "See `sdiag`, and whether the controller's machine lacks CPU or memory."

      - alert: CraneAccountingDown
        expr: max by (job) (crane_accounting_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Accounting of {{ $labels.job }} is down"
          description: "The journal is kept for it, up to AccountingBacklog. Run `crane status`."

      - alert: CraneAccountingBehind
        expr: max by (job) (crane_accounting_lag_seconds) > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Accounting of {{ $labels.job }} is over five minutes behind"
          description: "Check cranedbd's log and its database."

      - alert: CraneNodesDown
        expr: sum by (job) (max by (job, state) (crane_nodes{state=~"down|silent"})) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Nodes of {{ $labels.job }} are down or silent: {{ $value }}"
          description: "`sinfo -R` gives the reasons."

      - alert: CranePartitionDegraded
        expr: >-
          max by (job, partition) (crane_partition_cpus{state="unavailable"})
          / sum by (job, partition) (max by (job, partition, state) (crane_partition_cpus)) > 0.5
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "Most CPUs of partition {{ $labels.partition }} are out of service"
          description: "`sinfo -R` gives the reasons."

      - alert: CraneQueueStalled
        expr: >-
          max by (job) (crane_jobs{state="pending"}) > 0
          and max by (job) (crane_jobs{state="running"}) == 0
          and max by (job) (increase(crane_jobs_started_total[10m])) == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Jobs of {{ $labels.job }} wait, and none runs"
          description: "`crane why JOB` says what a job waits for."

      - alert: CraneJobsLostToNodes
        expr: max by (job) (increase(crane_jobs_ended_total{state="node_failed"}[30m])) > 5
        labels: {severity: warning}
        annotations:
          summary: "Node failures are ending jobs of {{ $labels.job }}"
          description: "`sacct -a -s NODE_FAIL -S now-1hour -E now -o JobID,NodeList` lists them."
