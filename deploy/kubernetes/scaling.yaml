# It needs an adapter that serves these two from /metrics as external metrics: see docs/fleet.md.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: worker
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  minReplicas: 2
  maxReplicas: 10
  # The one that asks for more pods wins.
  metrics:
    - type: External
      external:
        metric: {name: jobcard_queue_depth}
        target: {type: AverageValue, averageValue: "2"}
    # Keeps busy workers when the queue is empty. The target is JOBCARD_WORKERS.
    - type: External
      external:
        metric: {name: jobcard_attempts_running}
        target: {type: AverageValue, averageValue: "2"}
  behavior:
    # Kubernetes may pick a busy pod to remove, and its agents' runs are then paid for again.
    scaleDown:
      stabilizationWindowSeconds: 1800
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}
