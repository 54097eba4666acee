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

      - alert: NodeReloadRunStalled
        expr: max without (instance, pod) (nodereload_runs_stalled) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: A run cannot go on until someone acts.
          description: '`kubectl get nr -A -o wide` shows which, and what to do.'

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
        expr: max without (instance, pod) (nodereload_held_nodes{state="failed"}) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: A failed node is still held.
          description: It counts against maxUnavailable. Fix it and raise spec.attempt, or add it to spec.skipNodes.

      - alert: NodeReloadAPIErrors
        expr: sum without (instance, pod) (rate(nodereload_errors_total{class="API"}[10m])) > 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: The controller's requests keep failing.
          description: It retries by itself. The leader's log says which server fails, and how.
