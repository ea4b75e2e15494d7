# Three Consul servers, each with consul-join as a sidecar. Gossip is encrypted,
# with a key that you make once. No ACLs or TLS.
#   echo "encrypt = \"$(head -c 32 /dev/urandom | base64)\"" |
#     kubectl create secret generic consul-secrets --from-file=gossip.hcl=/dev/stdin
apiVersion: v1
kind: ConfigMap
metadata:
  name: consul-config
data:
  # Settings go here and not in flags, which the sidecar can't see.
  server.hcl: |
    server           = true
    bootstrap_expect = 3
    data_dir         = "/consul/data"
    bind_addr        = "{{ GetInterfaceIP \"eth0\" }}"
---
apiVersion: v1
kind: Service
metadata:
  name: consul-servers
spec:
  clusterIP: None
  # No pod is ready before there is a leader, so they must find each other before that.
  publishNotReadyAddresses: true
  selector:
    app: consul-server
  ports:
    - name: gossip
      port: 8301
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: consul-server
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: consul-server
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: consul-server
spec:
  serviceName: consul-servers
  replicas: 3
  # Started one by one, the first pod would wait for ever for a second.
  podManagementPolicy: Parallel
  # A rolling update ignores the budget, and can take a second pod while one is down. To restart
  # a pod, run "consul-join wait --safe-to-stop" in it, delete it, and wait until it is ready again.
  updateStrategy:
    type: OnDelete
  selector:
    matchLabels:
      app: consul-server
  template:
    metadata:
      labels:
        app: consul-server
    spec:
      # Their variables could be taken for settings: a Service named consul-join sets CONSUL_JOIN_PORT.
      enableServiceLinks: false
      securityContext:
        # The image's user consul. The sidecar reads files that only the agent's user may.
        runAsNonRoot: true
        runAsUser: 100
        runAsGroup: 1000
        fsGroup: 1000
      containers:
        - name: consul
          # Built from the Dockerfile beside this file. Put your registry in front.
          image: &image consul-with-join
          imagePullPolicy: IfNotPresent
          # Pods' addresses are reused, so preflight checks those that the agent remembers, and then starts it.
          command: [consul-join, preflight, --, consul, agent, -config-dir=/consul/config, -config-dir=/consul/secrets]
          env:
            - &targets {name: CONSUL_JOIN_TARGETS, value: consul-servers}
          volumeMounts:
            - &config {name: config, mountPath: /consul/config, readOnly: true}
            - &secrets {name: secrets, mountPath: /consul/secrets, readOnly: true}
            - {name: data, mountPath: /consul/data}
          securityContext: &restricted
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
        - name: consul-join
          image: *image
          imagePullPolicy: IfNotPresent
          command: [consul-join, watch, "--listen=:9377"]
          # As variables, these reach the probe and "kubectl exec ... consul-join doctor" too.
          env:
            - *targets
            - {name: CONSUL_JOIN_CONFIG_DIR, value: "/consul/config,/consul/secrets"}
          volumeMounts:
            - *config
            - *secrets
            - {name: data, mountPath: /consul/data, readOnly: true}
          ports:
            - name: consul-join
              containerPort: 9377
          # Liveness is the loop's, never the cluster's: an outage must restart nothing.
          livenessProbe:
            httpGet:
              path: /healthz
              port: consul-join
          # This server votes and has caught up, so a restart or a drain may take the next.
          readinessProbe:
            exec:
              command: [consul-join, wait, --caught-up, --timeout=4s]
            timeoutSeconds: 6
            periodSeconds: 5
            # Nobody has caught up during an election, so outlast one.
            failureThreshold: 6
          securityContext: *restricted
      volumes:
        - name: config
          configMap:
            name: consul-config
        - name: secrets
          secret:
            secretName: consul-secrets
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 1Gi
