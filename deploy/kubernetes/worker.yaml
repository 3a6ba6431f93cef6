# It has no probes, as it listens on nothing. The work of one that hangs passes on with its lease.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  # One that cannot start its sandbox exits, and so stops a rollout.
  minReadySeconds: 20
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: &labels {app.kubernetes.io/name: jobcard, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # On SIGTERM it ends its sandboxes and hands their work over.
      terminationGracePeriodSeconds: 30
      # A user namespace of the pod's own. Kubernetes unmasks /proc in no other.
      hostUsers: false
      securityContext:
        runAsNonRoot: true
        # The runtimes' default profiles refuse the namespaces and mounts that bubblewrap makes.
        seccompProfile: {type: Unconfined}
        appArmorProfile: {type: Unconfined}
      containers:
        - name: jobcard
          image: jobcard
          args: [serve, --role, worker]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: jobcard}
          resources:
            requests: {cpu: "2", memory: 9Gi, ephemeral-storage: 50Gi}
            # Above JOBCARD_WORKERS times JOBCARD_MEMORY_MB, so that Jobcard ends a greedy run first.
            limits: {memory: 9Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            # The kernel refuses a new /proc to a process from which part of the old one is hidden.
            procMount: Unmasked
          volumeMounts:
            - {name: data, mountPath: /var/lib/jobcard}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {sizeLimit: 48Gi}}
        - {name: tmp, emptyDir: {sizeLimit: 2Gi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: jobcard, app.kubernetes.io/component: worker}
