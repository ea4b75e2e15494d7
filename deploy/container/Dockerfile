# The official Consul image, with consul-join running beside the agent.
# From the top of the repository:
#   docker build -f deploy/container/Dockerfile -t consul-with-join .
# Podman needs --format docker as well, or it drops the health check.
ARG CONSUL_IMAGE=docker.io/hashicorp/consul:2.1

FROM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o consul-join ./cmd/consul-join

FROM ${CONSUL_IMAGE}
COPY --from=build /src/consul-join /usr/local/bin/consul-join
# With --require=server no target need resolve, so it stays green while DNS is down.
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s \
  CMD ["consul-join", "check", "--healthcheck", "--require=server", "--timeout=5s"]
# The image's own entrypoint still adds the agent's flags and drops its privileges.
ENTRYPOINT ["consul-join", "run", "--", "docker-entrypoint.sh"]
CMD ["agent"]
