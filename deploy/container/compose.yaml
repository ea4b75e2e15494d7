# Three servers and a client, which may start in any order. No ACLs, TLS or gossip key.
#   docker compose -f deploy/container/compose.yaml up --build

x-agent: &agent
  build:
    context: ../..
    dockerfile: deploy/container/Dockerfile
  environment:
    CONSUL_JOIN_TARGETS: servers
  # Longer than the 30s after which consul-join kills an agent that won't stop.
  stop_grace_period: 35s

x-server: &server
  <<: *agent
  command: [agent, -server, -bootstrap-expect=3]
  networks:
    default:
      # One name for all three.
      aliases: [servers]

services:
  server1:
    <<: *server
    hostname: server1
    volumes: ["server1:/consul/data"]
  server2:
    <<: *server
    hostname: server2
    volumes: ["server2:/consul/data"]
  server3:
    <<: *server
    hostname: server3
    volumes: ["server3:/consul/data"]
  client:
    <<: *agent
    hostname: client

volumes:
  server1:
  server2:
  server3:
