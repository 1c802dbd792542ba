# Copy kubernetes/secret.example.yaml, fill it in and apply it. Then: kubectl apply -k examples/deploy
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - kubernetes/deployment.yaml
  - kubernetes/service.yaml
  - kubernetes/disruption-budget.yaml
  - kubernetes/autoscaler.yaml
# Its name carries a hash, so a changed project rolls the pods.
configMapGenerator:
  - name: millrace-project
    files: [millrace.toml]
images:
  - name: millrace
    newName: registry.example.com/millrace
    newTag: 0.1.0
