# shellcheck shell=sh
# Does with Podman what kubectl and the StatefulSet's controller would, for the commands in the docs.
kubectl() {
	name=${2#pod/}
	case "$1 $3" in
	"exec -c")
		container=$2-$4
		shift 5
		podman exec "$container" "$@"
		;;
	"delete "*)
		# The same address spares the test the minute that Consul takes over a new one.
		ip=$(podman container inspect --format '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}' "$3-consul")
		podman pod stop --time=30 "$3"
		podman pod rm "$3"
		echo "deleted $3"
		podman kube play --network "$NETWORK,ip=$ip" "$PODS/$3.yaml"
		;;
	"wait --for=create") podman pod exists "$name" ;;
	"wait --for=condition=Ready")
		# shellcheck disable=SC2086 # several words
		timeout "${4#--timeout=}" sh -c 'until podman exec "$@"; do sleep 1; done' sh "$name-consul-join" $READINESS_PROBE
		;;
	*) return 64 ;;
	esac
}
