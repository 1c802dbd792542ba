# Needs an adapter, such as prometheus-adapter or KEDA, that offers this query as the external metric below:
#
#     max(millrace_lag_seconds{project="usage"} unless on (project, pipeline)
#         (millrace_last_run_failed == 1 or millrace_paused == 1))
#
# More nodes do not help a pipeline that is failing or paused. Leave out too any whose schedule is slower than the target.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: millrace
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: millrace }
  minReplicas: 3
  # Each node brings its own connections, so keep this within the database's max_connections.
  maxReplicas: 6
  metrics:
    - type: External
      external:
        metric: { name: millrace_lag_seconds }
        target: { type: Value, value: "60" }
  behavior:
    # Tasks move between runs, so a new node takes a while to show in the lag.
    scaleUp:
      stabilizationWindowSeconds: 120
      policies:
        - { type: Pods, value: 1, periodSeconds: 120 }
    scaleDown:
      stabilizationWindowSeconds: 900
      policies:
        - { type: Pods, value: 1, periodSeconds: 300 }
