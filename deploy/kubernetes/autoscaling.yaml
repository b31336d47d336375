# Workers mostly wait on the model, so their CPU says little. They scale on the backlog instead.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: passdown-worker
spec:
  scaleTargetRef:
    name: passdown-worker
  # At least one: workers also recover lost jobs and remove expired ones.
  minReplicaCount: 1
  maxReplicaCount: 10
  triggers:
    - type: metrics-api
      metadata:
        url: http://passdown-api.passdown.svc:8000/v1/fleet
        # Queued plus running, so that busy workers are not removed once the queue is empty.
        valueLocation: backlog
        # Jobs for each worker: three quarters of its --concurrency.
        targetValue: "150"
        authMode: bearer
      authenticationRef:
        name: passdown-api
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: passdown-api
spec:
  secretTargetRef:
    - {parameter: token, name: passdown, key: PASSDOWN_API_TOKEN}
