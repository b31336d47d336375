apiVersion: apps/v1
kind: Deployment
metadata:
  name: passdown-api
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: passdown-api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: passdown-api, passdown-redis-client: "true"}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would otherwise add PASSDOWN_API_* and PASSDOWN_REDIS_* variables of its own.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: api
          image: passdown
          command: [passdown, serve, --host, 0.0.0.0, --port, "8000"]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: passdown, key: REDIS_PASSWORD}
            - name: PASSDOWN_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@passdown-redis:6379/0
            - name: PASSDOWN_API_TOKEN
              valueFrom:
                secretKeyRef: {name: passdown, key: PASSDOWN_API_TOKEN}
          envFrom:
            - configMapRef: {name: passdown, optional: true}
          ports:
            - {name: http, containerPort: 8000}
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # Not /health: restarting the API would not bring Redis back.
          livenessProbe:
            tcpSocket: {port: http}
            initialDelaySeconds: 15
          lifecycle:
            # Keeps serving until the Service has stopped sending requests here.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: passdown-api
spec:
  selector: {app.kubernetes.io/name: passdown-api}
  ports:
    - {name: http, port: 8000, targetPort: http}
