#!/usr/bin/dumb-init /bin/sh
# shellcheck shell=sh
# Stands in for the official image's entrypoint, which also runs under dumb-init.
set -eu
[ -z "${CONSUL_LOCAL_CONFIG-}" ] || printf '%s\n' "$CONSUL_LOCAL_CONFIG" >/consul/config/local.json
[ "$1" = agent ] || exit 64
shift
if [ -n "${CONSUL_CLIENT_INTERFACE-}" ]; then
	set -- "-client=$(ip -4 addr show "$CONSUL_CLIENT_INTERFACE" | sed -n 's|.*inet \([^/]*\).*|\1|p')" "$@"
fi
chown consul /consul/data
exec gosu consul consul agent -data-dir /consul/data -config-dir /consul/config "$@"
