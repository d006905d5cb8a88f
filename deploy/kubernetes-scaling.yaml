# Scales the workers of kubernetes.yaml by the jobs that wait for them. It needs the gateways' metric
# vidence_queue_depth in the external metrics API: see docs/cluster.md.
# A stage pauses while four of its results wait, so only the first queue grows long.
apiVersion: v1
kind: List
items:
  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: { name: decoder }
    spec:
      scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: decoder }
      minReplicas: 2
      maxReplicas: 8
      metrics:
        - type: External
          external:
            metric: { name: vidence_queue_depth, selector: { matchLabels: { queue: decode } } }
            target: { type: AverageValue, averageValue: "8" }

  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: { name: detector }
    spec:
      scaleTargetRef: { apiVersion: apps/v1, kind: StatefulSet, name: detector }
      minReplicas: 2
      maxReplicas: 16
      metrics:
        - type: External
          external:
            metric: { name: vidence_queue_depth, selector: { matchLabels: { queue: detect } } }
            target: { type: Value, value: "2" }

  - apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: { name: encoder }
    spec:
      scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: encoder }
      minReplicas: 2
      maxReplicas: 4
      metrics:
        - type: External
          external:
            metric: { name: vidence_queue_depth, selector: { matchLabels: { queue: encode } } }
            target: { type: Value, value: "2" }
