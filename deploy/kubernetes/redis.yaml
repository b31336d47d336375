apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: passdown-redis
spec:
  serviceName: passdown-redis
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: passdown-redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: passdown-redis}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:8-alpine
          # Every write reaches the disk before it is acknowledged, and no key is ever evicted.
          args:
            - redis-server
            - --requirepass
            - $(REDISCLI_AUTH)
            - --appendonly
            - "yes"
            - --appendfsync
            - always
            - --maxmemory
            - 2gb
            - --maxmemory-policy
            - noeviction
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: passdown, key: REDIS_PASSWORD}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe:
            exec:
              command: [redis-cli, -e, ping]
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            # Twice maxmemory leaves room for the fork that rewrites the append-only file.
            requests: {cpu: 250m, memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: passdown-redis
spec:
  selector: {app.kubernetes.io/name: passdown-redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: passdown-redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: passdown-redis}
  policyTypes: [Ingress]
  ingress:
    # The API, the workers, and any producer in this namespace that carries the label.
    - from:
        - podSelector:
            matchLabels: {passdown-redis-client: "true"}
      ports:
        - {port: 6379}
