# A Prometheus configuration for axle. Keep either job, or both.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The checks that axle polls in the background, and axle's own health.
  # honor_labels lets a target file set instance or job.
  - job_name: axle
    honor_labels: true
    # Counters that axle reads from devices carry the time of reading. Without this they would
    # linger for five minutes after axle withdraws them. Remove it for a Prometheus before 2.48.
    track_timestamps_staleness: true
    static_configs:
      - targets: ['127.0.0.1:9115']

  # One probe for each scrape, as with blackbox_exporter. The alerts know such jobs by the prefix axle_.
  - job_name: axle_probe
    metrics_path: /probe
    params:
      module: [tcp_connect]
    static_configs:
      - targets: ['127.0.0.1:22']
    relabel_configs:
      - source_labels: [__address__]
        target_label: __param_target
      - source_labels: [__param_target]
        target_label: instance
      - target_label: __address__
        replacement: '127.0.0.1:9115'
