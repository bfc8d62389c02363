# The secret `reckon` holds RECKON_LEDGER (PostgreSQL: SQLite is not safe on a network volume) and
# any other variables that reckon.toml names. Keep each timeZone the workspace's.
# The patrol also runs the weekly pitch. Patrols may overlap, so that one can reclaim a stuck one.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: reckon-workspace
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: reckon-nightly
spec:
  schedule: "30 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The patrol does the retrying, with backoff.
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
          containers:
            - name: reckon
              image: reckon:0.1.0
              args: [nightly, --log-json]
              envFrom:
                - secretRef: {name: reckon}
              securityContext: {allowPrivilegeEscalation: false}
              resources:
                requests: {cpu: "1", memory: 512Mi}
                limits: {memory: 4Gi}
              volumeMounts:
                - {name: workspace, mountPath: /workspace}
          volumes:
            - name: workspace
              persistentVolumeClaim: {claimName: reckon-workspace}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: reckon-patrol
spec:
  schedule: "*/30 * * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Allow
  jobTemplate:
    spec:
      # The patrol does the retrying, with backoff.
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
          containers:
            - name: reckon
              image: reckon:0.1.0
              args: [patrol, --log-json]
              envFrom:
                - secretRef: {name: reckon}
              securityContext: {allowPrivilegeEscalation: false}
              resources:
                requests: {cpu: "1", memory: 512Mi}
                limits: {memory: 4Gi}
              volumeMounts:
                - {name: workspace, mountPath: /workspace}
          volumes:
            - name: workspace
              persistentVolumeClaim: {claimName: reckon-workspace}
