# SPDX-License-Identifier: GPL-2.0-or-later
# Mails the owners of idle pods. Set the image to one of yours that contains gpu-checker, and
# edit the settings. The volume has the records of the pods, and who has been mailed.
apiVersion: v1
kind: ConfigMap
metadata: {name: gpu-checker, namespace: gpu-checker}
data:
  gpu-checker.ini: |
    [misc]
    state_dir = /var/lib/gpu-checker/state

    [email]
    enabled = true
    smtp_server = smtp.example.org
    from = gpu-checker@example.org
    to = admins@example.org

    [kubernetes]
    prometheus_namespace = monitoring
    # Mail goes to the addresses in each namespace's annotation.
    mail_annotation = gpu-checker/mail
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: gpu-checker, namespace: gpu-checker}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: gpu-checker, namespace: gpu-checker}
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      activeDeadlineSeconds: 1800
      template:
        spec:
          serviceAccountName: gpu-checker
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            fsGroup: 65534
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: gpu-checker
              image: registry.example.org/gpu-checker
              command: [gpu-checker, -c, /etc/gpu-checker/gpu-checker.ini]
              # If your exporter's series name no pods, drop --no-probe and set up kubectl-probe.
              args: [jobs, --kubernetes, --idle, --notify, --no-probe]
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: settings, mountPath: /etc/gpu-checker, readOnly: true}
                - {name: state, mountPath: /var/lib/gpu-checker}
          volumes:
            - {name: settings, configMap: {name: gpu-checker}}
            - {name: state, persistentVolumeClaim: {claimName: gpu-checker}}
