# SPDX-License-Identifier: GPL-2.0-or-later
# What gpu-checker reads. Apply this file first.
apiVersion: v1
kind: Namespace
metadata: {name: gpu-checker}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: gpu-checker, namespace: gpu-checker}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gpu-checker}
rules:
  - {apiGroups: [""], resources: [nodes, pods, services], verbs: [list]}
  # The GPUs that pods get through Dynamic Resource Allocation.
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceslices], verbs: [list]}
  # Whom to mail.
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [get]}
  # Prometheus, as SCHEME:SERVICE:PORT; keep only yours. These names are allowed in every
  # namespace, so also set prometheus_namespace, or move this rule to a Role in that one.
  - apiGroups: [""]
    resources: [services/proxy]
    verbs: [get]
    resourceNames:
      - http:prometheus:9090
      - http:prometheus-k8s:9090
      - http:prometheus-operated:9090
      - http:prometheus-server:80
      - http:prometheus-svc:9090
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gpu-checker}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gpu-checker}
subjects: [{kind: ServiceAccount, name: gpu-checker, namespace: gpu-checker}]
