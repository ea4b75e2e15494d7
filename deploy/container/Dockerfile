# The official Consul image, with consul-join running beside the agent.
# From the top of the repository:
#   docker build -f deploy/container/Dockerfile -t consul-with-join .
ARG CONSUL_IMAGE=hashicorp/consul:1.21

FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd/consul-join cmd/consul-join
COPY discover discover
COPY internal internal
COPY join join
RUN CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o consul-join ./cmd/consul-join

FROM ${CONSUL_IMAGE}
COPY --from=build /src/consul-join /usr/local/bin/consul-join
# For a container with another entrypoint, such as a sidecar.
ENV CONSUL_JOIN_CONFIG_DIR=/consul/config
# The health check takes its settings from the run below. With --require server
# it needs no target to resolve, so it stays green while DNS is down.
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s \
  CMD ["consul-join", "check", "--healthcheck", "--require=server", "--timeout=5s"]
# The image's own entrypoint still adds the agent's flags and drops its privileges.
ENTRYPOINT ["consul-join", "run", "--", "docker-entrypoint.sh"]
CMD ["agent"]
