# For `promtool test rules`. The first hour is quiet; in the second, everything goes wrong.
rule_files: [../../deploy/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="engross-contracts",instance="a"}', values: 1x60 0x60}
      - {series: 'up{job="engross-contracts",instance="b"}', values: 0x120}
      - {series: 'up{job="engross-previews"}', values: 1x60 stale}
      - {series: 'engross_failures_total{school="old",code="LayoutFault"}', values: 3x120}
      - {series: 'engross_failures_total{school="again",code="LayoutFault"}', values: 3x110 4x10}
      - {series: 'engross_failures_total{school="first",code="MissingGlyph"}', values: _x110 1x10}
      - {series: 'engross_attempts_total{step="resume_jobs",outcome="ok"}', values: 0+1x60 60x60}
      - {series: 'engross_attempts_total{step="sign",outcome="Unavailable"}', values: 0x57 1x2 1+1x60}
      - {series: 'engross_attempts_total{step="deliver",outcome="Unavailable"}', values: 0+1x120}
      - {series: 'engross_queue_delay_seconds_bucket{step="render",le="60.0"}', values: 0+9x60 540x60}
      - {series: 'engross_queue_delay_seconds_bucket{step="render",le="300.0"}', values: 0+9x120}
      - {series: 'engross_queue_delay_seconds_bucket{step="render",le="+Inf"}', values: 0+9x120}
      - {series: 'engross_queue_delay_seconds_bucket{step="render_group",le="60.0"}', values: 0+9x60 540x60}
      - {series: 'engross_queue_delay_seconds_bucket{step="render_group",le="300.0"}', values: 0+9x120}
      - {series: 'engross_queue_delay_seconds_bucket{step="render_group",le="+Inf"}', values: 0+9x120}
      - {series: 'engross_certificate_days_left{owner="platform"}', values: 31x60 6x60}
    promql_expr_test:
      - {eval_time: 60m, expr: 'ALERTS{alertstate="firing"}', exp_samples: []}
      - eval_time: 120m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="EngrossContractsFailed"}', value: 2}
          - {labels: '{alertname="EngrossNoContractsWorker"}', value: 1}
          - {labels: '{alertname="EngrossNoPreviewsWorker"}', value: 1}
          - {labels: '{alertname="EngrossStepsKeepFailing"}', value: 1}
          - {labels: '{alertname="EngrossQueueIsSlow"}', value: 2}
          - {labels: '{alertname="EngrossSweepHasStopped"}', value: 1}
          - {labels: '{alertname="EngrossCertificateExpires"}', value: 2}
