groups:
  - name: nodereload
    rules:
      - alert: NodeReloadNoLeader
        expr: absent(nodereload_leader == 1)
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: No NodeReload controller leads.
          description: Runs do not move, and cordoned nodes stay cordoned. Look at the controller's pods and their logs.

      # The totals, here and for held nodes, serve a scrape that drops the series with names.
      - alert: NodeReloadRunStalled
        expr: |
          max without (instance, pod) (
            nodereload_run_stalled or (nodereload_runs_stalled > 0 unless on () nodereload_run_stalled)
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The run {{ with $labels.run }}{{ $labels.run_namespace }}/{{ . }} {{ end }}cannot go on until someone acts.
          description: '`kubectl get nr -A -o wide` shows what to do.'

      - alert: NodeReloadRunFailed
        expr: max without (instance, pod) (nodereload_run_failed)
        labels:
          severity: warning
        annotations:
          summary: The run {{ $labels.run_namespace }}/{{ $labels.run }} failed ({{ $labels.reason }}).
          description: '`kubectl nodereload status {{ $labels.run }} -n {{ $labels.run_namespace }}` gives the cause.'

      # increase() misses a counter that starts above zero, so these two also look for new series.
      - alert: NodeReloadNodeFailed
        expr: |
          sum without (instance, pod) (
            increase(nodereload_nodes_total{outcome="Failed"}[15m]) > 0
            or (nodereload_nodes_total{outcome="Failed"} > 0 unless nodereload_nodes_total offset 15m)
          )
        labels:
          severity: warning
        annotations:
          summary: A node failed its {{ $labels.action }}.
          description: '`kubectl get nr -A` shows the run, and `kubectl describe` of it gives the node and the reason.'

      - alert: NodeReloadUnexpectedErrors
        expr: |
          sum without (instance, pod) (
            increase(nodereload_errors_total{class="Unexpected"}[15m]) > 0
            or (nodereload_errors_total{class="Unexpected"} > 0 unless nodereload_errors_total offset 15m)
          )
        labels:
          severity: warning
        annotations:
          summary: The controller met a bug or a corrupt status.
          description: The leader's log names the run and the error.

      - alert: NodeReloadFailedNodeHeld
        expr: |
          max without (instance, pod) (
            nodereload_failed_node_held
            or (nodereload_held_nodes{state="failed"} > 0 unless on () nodereload_failed_node_held)
          )
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: A failed node is still held{{ with $labels.run }} by {{ $labels.run_namespace }}/{{ . }} ({{ $labels.node_id }}){{ end }}.
          description: It counts against maxUnavailable. Fix it and raise spec.attempt, or add it to spec.skipNodes.

      - alert: NodeReloadAPIErrors
        expr: sum without (instance, pod) (rate(nodereload_errors_total{class="API"}[10m])) > 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: The controller's requests keep failing.
          description: It retries by itself. The leader's log says which server fails, and how.

      - alert: NodeReloadSilencesFailing
        expr: sum without (instance, pod) (rate(nodereload_silence_errors_total[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The controller cannot keep its silences in Alertmanager.
          description: Runs go on, and their nodes may page. The Event SilenceFailed on the run has the cause.

      - alert: NodeReloadNotificationsFailing
        expr: max without (instance, pod) (nodereload_notifications_oldest_seconds) > 900
        labels:
          severity: warning
        annotations:
          summary: Notifications do not reach the receiver {{ $labels.receiver }}.
          description: They are kept for 36 hours. The leader's log has the cause, under "delivery failed".

      - alert: NodeReloadNotificationsDropped
        expr: sum without (instance, pod) (increase(nodereload_notifications_dropped_total{cause!="ReceiverRemoved"}[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: Notifications for the receiver {{ $labels.receiver }} were dropped ({{ $labels.cause }}).
          description: '`kubectl get nr -A -o wide` shows what they would have told.'

      - alert: NodeReloadNotificationsFileInvalid
        expr: min without (instance, pod) (nodereload_notifications_file_valid) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The receivers of notifications cannot be read.
          description: The last good ones are in use, but a controller that restarts will refuse the file. The leader's log has the cause.

      - alert: NodeReloadScheduleBlocked
        expr: max without (instance, pod) (nodereload_schedules{phase="Blocked"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A schedule starts no run until someone acts.
          description: '`kubectl get nrs -A -o wide` shows which, and what to do.'

      - alert: NodeReloadScheduleIneffective
        expr: max without (instance, pod) (nodereload_schedules_ineffective) > 0
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: A schedule gets nothing done.
          description: It missed its tick, selects no node, or its last run failed. `kubectl get nrs -A -o wide` shows which.

      - alert: NodeReloadNodesNeedReload
        # A change of leader leaves a short gap, which must not start the day over.
        expr: max without (instance, pod) (last_over_time(nodereload_nodes_needing_reload[10m])) > 0
        for: 1d
        labels:
          severity: warning
        annotations:
          summary: Nodes have needed a reload for a day.
          description: '`kubectl get nr -A -o wide` shows what their run waits for.'
