# waltide beside PostgreSQL in one pod. Build the image from the Dockerfile, put its name below, and create the secret:
#   kubectl create secret generic payments-db --from-literal=postgres-password=... \
#     --from-literal=source=postgres://cdc:...@127.0.0.1:5432/app \
#     --from-literal=clickhouse=clickhouse://cdc:...@clickhouse:9000/analytics \
#     --from-literal=token="$(openssl rand -hex 16)"
apiVersion: v1
kind: ConfigMap
metadata:
  name: waltide
data:
  waltide.yaml: |
    name: payments
    listen: 0.0.0.0:8321
    access:
      token: ${WALTIDE_TOKEN}
    tables:
      - name: payments.transactions
        time: created_at
---
apiVersion: v1
kind: Service
metadata:
  name: payments-db
spec:
  clusterIP: None
  # A pod is ready only while all its containers run. The database must stay reachable while waltide restarts, or
  # exits over a mistake in its config.
  publishNotReadyAddresses: true
  selector:
    app: payments-db
  ports:
    - {name: postgres, port: 5432}
    - {name: waltide, port: 8321}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: payments-db
spec:
  serviceName: payments-db
  replicas: 1
  selector:
    matchLabels:
      app: payments-db
  template:
    metadata:
      labels:
        app: payments-db
    spec:
      containers:
        - name: postgres
          image: postgres:18
          # The cap keeps a stopped pipeline from filling the volume.
          args: [-c, wal_level=logical, -c, max_slot_wal_keep_size=20GB]
          env:
            - {name: POSTGRES_DB, value: app}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: payments-db, key: postgres-password}
          ports:
            - {name: postgres, containerPort: 5432}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}

        # An ordinary container: as an init container it would have to start before the database that it reads.
        - name: waltide
          image: waltide:latest
          args: [run]
          env:
            - name: WALTIDE_SOURCE
              valueFrom:
                secretKeyRef: {name: payments-db, key: source}
            - name: WALTIDE_CLICKHOUSE
              valueFrom:
                secretKeyRef: {name: payments-db, key: clickhouse}
            - name: WALTIDE_TOKEN
              valueFrom:
                secretKeyRef: {name: payments-db, key: token}
          ports:
            - {name: waltide, containerPort: 8321}
          # Neither probe fails on lag or on an outage of either server.
          livenessProbe:
            httpGet: {path: /healthz, port: waltide}
          readinessProbe:
            httpGet: {path: /readyz, port: waltide}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: config, mountPath: /etc/waltide, readOnly: true}
      volumes:
        - name: config
          configMap: {name: waltide}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
