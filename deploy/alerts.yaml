# docs/operations.md says what to do about each alert.
groups:
  - name: engross
    rules:
      # A counter appears with its first event, which increase() alone would miss.
      - record: engross:failures:15m
        expr: >
          (engross_failures_total unless engross_failures_total offset 15m)
          or increase(engross_failures_total[15m])

      - alert: EngrossContractsFailed
        expr: sum by (school, template, version, code) (engross:failures:15m) > 0
        labels: {severity: warning}
        annotations:
          summary: "Contracts of {{ $labels.school }} on {{ $labels.template }}@{{ $labels.version }} failed with {{ $labels.code }}."

      - alert: EngrossNoContractsWorker
        expr: absent(up{job="engross-contracts"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No contracts worker answers.

      - alert: EngrossNoPreviewsWorker
        expr: absent(up{job="engross-previews"} == 1)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: No previews worker answers.

      - alert: EngrossStepsKeepFailing
        expr: >
          sum by (step, outcome) (
            increase(engross_attempts_total{outcome=~"Unavailable|InternalError", step!="deliver"}[3m])
          ) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The step {{ $labels.step }} keeps ending in {{ $labels.outcome }}."

      - alert: EngrossQueueIsSlow
        expr: >
          histogram_quantile(
            0.5, sum by (step, le) (rate(engross_queue_delay_seconds_bucket{step=~"render|render_group"}[5m]))
          ) > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Half of all {{ $labels.step }} steps wait more than a minute for a worker."

      - alert: EngrossSweepHasStopped
        expr: absent(sum(increase(engross_attempts_total{step="resume_jobs", outcome="ok"}[5m])) > 0)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No sweep has finished, so a job that lost its workflow would wait for ever.

      - alert: EngrossCertificateExpires
        expr: min by (owner) (engross_certificate_days_left) < 30
        labels: {severity: warning}
        annotations:
          summary: "The signing certificate of {{ $labels.owner }} expires within 30 days."

      - alert: EngrossCertificateExpires
        expr: min by (owner) (engross_certificate_days_left) < 7
        labels: {severity: critical}
        annotations:
          summary: "The signing certificate of {{ $labels.owner }} expires within 7 days."
