# Needs KEDA, and the Secret and ConfigMap that docs/operations.md creates.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: passdown
resources:
  - redis.yaml
  - api.yaml
  - worker.yaml
  - autoscaling.yaml
images:
  # Replace with the image that you built from deploy/Dockerfile.
  - name: passdown
    newName: registry.example.com/passdown
    newTag: 0.1.0
