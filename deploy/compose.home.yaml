# A home server in one container. Set VIDEOS (a folder) and VIDENCE_WRITE_TOKEN, then:
#   docker compose -f deploy/compose.home.yaml up --detach
#   docker compose -f deploy/compose.home.yaml exec vidence vidence index /videos
name: vidence-home

services:
  vidence:
    image: vidence:local
    build: { context: .., dockerfile: deploy/Dockerfile }
    pull_policy: build
    restart: unless-stopped
    stop_grace_period: 20s
    ports: ["8484:8484"]
    volumes: ["data:/data", "${VIDEOS:?}:/videos:ro"]
    environment:
      VIDENCE_WRITE_TOKEN: ${VIDENCE_WRITE_TOKEN:?}
      VIDENCE_SOURCE_ROOTS: /videos
      # With these two, a command that is run in the container talks to its server.
      VIDENCE_SERVER: 127.0.0.1:50051
      VIDENCE_TOKEN: ${VIDENCE_WRITE_TOKEN:?}

volumes:
  data:
