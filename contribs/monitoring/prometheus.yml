# An example for Prometheus. It expects MetricsListen=127.0.0.1:6830 in crane.conf, and that
# crane-alerts.yml is beside it. With several controllers, list each under the one job.
global:
  scrape_interval: 15s

rule_files:
  - crane-alerts.yml

scrape_configs:
  - job_name: crane
    static_configs:
      - targets: ["127.0.0.1:6830"]
