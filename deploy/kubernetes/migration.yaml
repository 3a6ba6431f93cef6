apiVersion: batch/v1
kind: Job
metadata:
  name: migration
spec:
  backoffLimit: 4
  activeDeadlineSeconds: 1800
  # A Job cannot be changed, so it must be gone before the next image or settings are applied.
  ttlSecondsAfterFinished: 120
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: jobcard
          image: jobcard
          args: [migrate]
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: {name: jobcard, key: DATABASE_URL}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
