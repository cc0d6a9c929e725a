groups:
  - name: touchline
    rules:
      - alert: NoWorker
        expr: absent(touchline_partitions > 0)
        for: 15s
        annotations: { summary: "No worker holds a partition" }
      - alert: NoGateway
        expr: absent(touchline_gateway_clients)
        for: 15s
        annotations: { summary: "No gateway responds to scrapes" }
      - alert: ResultsLate
        expr: histogram_quantile(0.99, sum by (le) (rate(touchline_latency_seconds_bucket[1m]))) > 0.5
        for: 1m
        annotations: { summary: "Results are over half a second behind" }
      - alert: Backlog
        expr: sum(touchline_lag_messages) > 5000
        for: 1m
        annotations: { summary: "Over 5,000 input messages are unprocessed" }
      - alert: GraphicsHidden
        expr: touchline_gateway_matches{health="late"} > 0
        for: 10s
        annotations: { summary: "A match is too far behind to be shown" }
      - alert: MatchFailed
        expr: touchline_gateway_matches{health="failed"} > 0
        for: 0s
        annotations: { summary: "A match has failed on a worker" }
      - alert: PartitionSuspended
        expr: touchline_suspended_partitions > 0
        for: 10s
        annotations: { summary: "A worker cannot process one of its partitions" }
      - alert: PartitionError
        expr: sum by (reason) (increase(touchline_partition_errors_total[5m])) > 0
        for: 0s
        annotations: { summary: "A partition had an error: {{ $labels.reason }}" }
      - alert: FeedRejected
        expr: sum by (reason) (rate(touchline_rejects_total[1m])) > 1
        for: 1m
        annotations: { summary: "Inputs are being refused: {{ $labels.reason }}" }
      - alert: FeedClockSkewed
        expr: touchline_gateway_matches{health="skewed"} > 0
        for: 10s
        annotations: { summary: "A feed's clock is ahead of the gateway's" }
      - alert: SettingsNotSaved
        expr: touchline_gateway_state_save_failing > 0
        for: 10s
        annotations: { summary: "The gateway cannot write its state file" }
