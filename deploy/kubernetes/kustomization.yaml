# docs/fleet.md says what to set, and in which order to apply this.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: jobcard
resources:
  - namespace.yaml
  - migration.yaml
  - web.yaml
  - worker.yaml
  - scaling.yaml
images:
  - name: jobcard
    newName: jobcard
    newTag: 0.1.0
# Its name takes a hash of these, so a change rolls the pods.
configMapGenerator:
  - name: settings
    literals:
      - JOBCARD_WORKERS=2
      # Mirrors and environments. With two sandboxes' 10 GiB, this fits a worker's volume.
      - JOBCARD_CACHE_MB=20480
