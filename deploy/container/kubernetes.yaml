# Three Consul servers, each with consul-join as a sidecar. No ACLs, TLS or gossip key.
apiVersion: v1
kind: Service
metadata:
  name: consul-servers
spec:
  clusterIP: None
  # A pod is ready only once it has joined, so the others must find it before that.
  publishNotReadyAddresses: true
  selector:
    app: consul-server
  ports:
    - name: gossip
      port: 8301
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
      containers:
        - name: consul
          image: hashicorp/consul:1.21
          args: [agent, -server, -bootstrap-expect=3, -advertise=$(POD_IP)]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
          volumeMounts:
            - name: data
              mountPath: /consul/data
        - name: consul-join
          # Built from the Dockerfile beside this file. Put your registry in front.
          image: consul-with-join
          imagePullPolicy: IfNotPresent
          command: [consul-join, watch, "--listen=:9377", consul-servers]
          ports:
            - name: consul-join
              containerPort: 9377
          # Liveness is the loop's, never the cluster's: an outage must restart nothing.
          livenessProbe:
            httpGet:
              path: /healthz
              port: consul-join
          readinessProbe:
            httpGet:
              path: /readyz
              port: consul-join
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 1Gi
