apiVersion: v1
kind: Namespace
metadata:
  name: jobcard
  labels:
    # No stricter level admits the worker's seccomp and AppArmor settings. Run nothing else here.
    pod-security.kubernetes.io/enforce: privileged
