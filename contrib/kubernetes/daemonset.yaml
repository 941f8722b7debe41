# SPDX-License-Identifier: GPL-2.0-or-later
# For nodes without SSH: an idle pod on each, in which kubectl-probe runs the probe.
# Whoever may exec in these pods is root on the nodes. If Pod Security is enforced, label the
# namespace pod-security.kubernetes.io/enforce=privileged.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: gpu-checker-probe, namespace: gpu-checker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gpu-checker-probe}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gpu-checker-probe}
    spec:
      # Change this if your GPU nodes have another label.
      nodeSelector: {nvidia.com/gpu.present: "true"}
      tolerations: [{operator: Exists}]
      automountServiceAccountToken: false
      hostPID: true
      containers:
        - name: probe
          image: busybox:1.37
          command: [sleep, "2147483647"]
          securityContext: {privileged: true}
          resources:
            requests: {cpu: 1m, memory: 16Mi}
          volumeMounts:
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
      volumes:
        - {name: host, hostPath: {path: /, type: Directory}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: gpu-checker-probe, namespace: gpu-checker}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get]}
  # "get" is for WebSockets.
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: gpu-checker-probe, namespace: gpu-checker}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gpu-checker-probe}
subjects: [{kind: ServiceAccount, name: gpu-checker, namespace: gpu-checker}]
