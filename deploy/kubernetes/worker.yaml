apiVersion: apps/v1
kind: Deployment
metadata:
  name: passdown-worker
spec:
  # No replicas here: autoscaling.yaml sets them.
  selector:
    matchLabels: {app.kubernetes.io/name: passdown-worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: passdown-worker, passdown-redis-client: "true"}
    spec:
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      # Kubernetes would otherwise add PASSDOWN_API_* and PASSDOWN_REDIS_* variables of its own.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: passdown
          command: [passdown, worker, --concurrency, "200"]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: passdown, key: REDIS_PASSWORD}
            - name: PASSDOWN_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@passdown-redis:6379/0
            - name: OPENAI_API_KEY
              valueFrom:
                secretKeyRef: {name: passdown, key: OPENAI_API_KEY, optional: true}
          envFrom:
            - configMapRef: {name: passdown, optional: true}
          # Readiness paces a rollout. Liveness would restart every worker whenever Redis is away.
          readinessProbe:
            exec:
              command: [passdown, doctor, --this-worker]
            initialDelaySeconds: 5
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
