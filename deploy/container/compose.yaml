# Three servers and a client, which may start in any order. Gossip is
# encrypted, with a key that you make once. No ACLs or TLS. In this directory:
#   (umask 077; set -C; echo "CONSUL_GOSSIP_KEY=$(head -c 32 /dev/urandom | base64)" >.env)
#   docker compose up --build --detach

x-agent: &agent
  build:
    context: ../..
    dockerfile: deploy/container/Dockerfile
  environment:
    CONSUL_JOIN_TARGETS: servers
    CONSUL_LOCAL_CONFIG: '{"encrypt": "${CONSUL_GOSSIP_KEY:?make one as the top of compose.yaml says}"}'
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
    # It holds the node ID, which must last as long as the name does.
    volumes: ["client:/consul/data"]

volumes:
  server1:
  server2:
  server3:
  client:
