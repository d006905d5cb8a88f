# Needs NATS, Redis, PostgreSQL and S3, and a secret named "vidence" with VIDENCE_NATS_URL, VIDENCE_REDIS_URL,
# VIDENCE_CATALOG_URL, VIDENCE_BLOBS_URL, VIDENCE_SERVICE_TOKEN and VIDENCE_WRITE_TOKEN.
# The services are headless, so that a name gives gRPC the address of every ready replica.
# For TLS, add a secret of the type kubernetes.io/tls named "vidence-tls", which appears in /tls, and set
# VIDENCE_TLS_CERT, VIDENCE_TLS_KEY and VIDENCE_TLS_CA to its files.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ConfigMap
    metadata: { name: vidence }
    data:
      VIDENCE_METRICS_LISTEN: 0.0.0.0:9090
      VIDENCE_WORKERS: "2"
      VIDENCE_GATEWAY_ADDRESSES: gateway:50051
      VIDENCE_DECODER_ADDRESSES: decoder:50051
      VIDENCE_DETECTOR_ADDRESSES: detector:50051
      VIDENCE_ENCODER_ADDRESSES: encoder:50051
      VIDENCE_RANKER_ADDRESSES: ranker:50051
      VIDENCE_MICROSHOT_ADDRESSES: microshot:50051

  - apiVersion: v1
    kind: Service
    metadata: { name: gateway }
    spec:
      clusterIP: None
      selector: { app: gateway }
      ports: [{ name: grpc, port: 50051 }, { name: http, port: 8484 }]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: gateway }
    spec:
      replicas: 2
      selector: { matchLabels: { app: gateway } }
      template:
        metadata: { labels: { app: gateway } }
        spec:
          securityContext: &owner { fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch }
          volumes: &scratch
            - { name: data, emptyDir: {} }
            - &tls { name: tls, secret: { secretName: vidence-tls, optional: true } }
          containers:
            - &container
              name: vidence
              image: vidence:local
              imagePullPolicy: IfNotPresent
              args: [serve, gateway]
              envFrom: [{ configMapRef: { name: vidence } }, { secretRef: { name: vidence } }]
              ports: [{ name: metrics, containerPort: 9090 }]
              # The gRPC probe of Kubernetes cannot speak TLS.
              readinessProbe: { httpGet: { path: /ready, port: 9090 } }
              volumeMounts: [{ name: data, mountPath: /data }, { name: tls, mountPath: /tls, readOnly: true }]
              resources: { requests: { cpu: "1", memory: 1Gi } }

  - apiVersion: v1
    kind: Service
    metadata: { name: decoder }
    spec: { clusterIP: None, selector: { app: decoder }, ports: [{ port: 50051 }] }
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: decoder }
    spec:
      replicas: 2
      selector: { matchLabels: { app: decoder } }
      template:
        metadata: { labels: { app: decoder } }
        spec:
          securityContext: *owner
          volumes: *scratch
          containers:
            - { <<: *container, args: [serve, decoder] }

  - apiVersion: v1
    kind: Service
    metadata: { name: detector }
    spec: { clusterIP: None, selector: { app: detector }, ports: [{ port: 50051 }] }
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: { name: detector }
    spec:
      replicas: 2
      selector: { matchLabels: { app: detector } }
      serviceName: detector
      podManagementPolicy: Parallel
      # The model, and below the indexes, outlive their pods.
      volumeClaimTemplates: &claims
        - metadata: { name: data }
          spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } } }
      template:
        metadata: { labels: { app: detector } }
        spec:
          securityContext: *owner
          volumes: [*tls]
          containers:
            - { <<: *container, args: [serve, detector] }

  - apiVersion: v1
    kind: Service
    metadata: { name: encoder }
    spec: { clusterIP: None, selector: { app: encoder }, ports: [{ port: 50051 }] }
  - apiVersion: apps/v1
    kind: Deployment
    metadata: { name: encoder }
    spec:
      replicas: 2
      selector: { matchLabels: { app: encoder } }
      template:
        metadata: { labels: { app: encoder } }
        spec:
          securityContext: *owner
          volumes: *scratch
          containers:
            - { <<: *container, args: [serve, encoder] }

  - apiVersion: v1
    kind: Service
    metadata: { name: ranker }
    spec: { clusterIP: None, selector: { app: ranker }, ports: [{ port: 50051 }] }
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: { name: ranker }
    spec:
      replicas: 2
      selector: { matchLabels: { app: ranker } }
      serviceName: ranker
      podManagementPolicy: Parallel
      volumeClaimTemplates: *claims
      template:
        metadata: { labels: { app: ranker } }
        spec:
          securityContext: *owner
          volumes: [*tls]
          containers:
            - { <<: *container, args: [serve, ranker] }

  - apiVersion: v1
    kind: Service
    metadata: { name: microshot }
    spec: { clusterIP: None, selector: { app: microshot }, ports: [{ port: 50051 }] }
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: { name: microshot }
    spec:
      replicas: 2
      selector: { matchLabels: { app: microshot } }
      serviceName: microshot
      podManagementPolicy: Parallel
      volumeClaimTemplates: *claims
      template:
        metadata: { labels: { app: microshot } }
        spec:
          securityContext: *owner
          volumes: [*tls]
          containers:
            - { <<: *container, args: [serve, microshot] }
