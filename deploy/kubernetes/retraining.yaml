# Export finished matches into /data/recordings. A model that scores worse is not published.
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: touchline-library }
spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 20Gi } } }
---
apiVersion: batch/v1
kind: CronJob
metadata: { name: touchline-retraining }
spec:
  schedule: 0 4 * * 2
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext: { runAsNonRoot: true, fsGroup: 10001 }
          volumes: [{ name: library, persistentVolumeClaim: { claimName: touchline-library } }]
          initContainers:
            - name: train
              image: touchline
              securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
              envFrom: [{ configMapRef: { name: touchline } }, { secretRef: { name: touchline } }]
              args: [train, /data/recordings, --out, /data/model]
              volumeMounts: [{ name: library, mountPath: /data }]
          containers:
            - name: publish
              image: touchline
              securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
              envFrom: [{ configMapRef: { name: touchline } }, { secretRef: { name: touchline } }]
              args: [publish, /data/model]
              volumeMounts: [{ name: library, mountPath: /data }]
