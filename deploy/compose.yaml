# Set SECRET (for traffic inside the cluster) and VIDENCE_WRITE_TOKEN, then: docker compose -f deploy/compose.yaml up
name: vidence

x-service: &service
  image: vidence:local
  pull_policy: never
  restart: unless-stopped
  stop_grace_period: 20s
  volumes: ["data:/data"]
  depends_on: [nats, redis, postgres]
  environment:
    VIDENCE_CATALOG_URL: postgresql://postgres:${SECRET:?}@postgres/postgres
    VIDENCE_NATS_URL: nats://${SECRET:?}@nats:4222
    VIDENCE_REDIS_URL: redis://:${SECRET:?}@redis:6379
    VIDENCE_SERVICE_TOKEN: ${SECRET:?}
    VIDENCE_WRITE_TOKEN: ${VIDENCE_WRITE_TOKEN:?}
    VIDENCE_GATEWAY_ADDRESSES: gateway:50051
    VIDENCE_DECODER_ADDRESSES: decoder:50051
    VIDENCE_DETECTOR_ADDRESSES: detector:50051
    VIDENCE_ENCODER_ADDRESSES: encoder:50051
    VIDENCE_RANKER_ADDRESSES: ranker:50051
    VIDENCE_MICROSHOT_ADDRESSES: microshot:50051

services:
  gateway:
    <<: *service
    # The others run the image that this one builds.
    build: { context: .., dockerfile: deploy/Dockerfile }
    pull_policy: build
    command: [serve, gateway]
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8484:8484"]
  decoder: { <<: *service, command: [serve, decoder] }
  detector: { <<: *service, command: [serve, detector] }
  encoder: { <<: *service, command: [serve, encoder] }
  ranker: { <<: *service, command: [serve, ranker] }
  microshot: { <<: *service, command: [serve, microshot] }
  nats:
    image: nats:2
    restart: unless-stopped
    command: [--jetstream, --store_dir, /data, --auth, "${SECRET:?}"]
    volumes: ["bus:/data"]
  redis:
    image: redis:7
    restart: unless-stopped
    command: [--requirepass, "${SECRET:?}", --save, "", --maxmemory, 512mb, --maxmemory-policy, allkeys-lru]
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment: { POSTGRES_PASSWORD: "${SECRET:?}" }
    volumes: ["catalog:/var/lib/postgresql/data"]

volumes:
  data:
  catalog:
  bus:
