# What cranekube may do, and no more: kubectl apply -f rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata: {name: cranekube, namespace: kube-system}
---
# Kubernetes fills in the token and its authority's certificate.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: cranekube
  namespace: kube-system
  annotations: {kubernetes.io/service-account.name: cranekube}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: cranekube}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]} # it patches only taints
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  # The rest is only for hybrid nodes.
  - {apiGroups: [""], resources: [pods/binding, events], verbs: [create]}
  - {apiGroups: [""], resources: [pods/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [delete]} # when a budget refuses a job's end
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cranekube}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cranekube}
subjects:
  - {kind: ServiceAccount, name: cranekube, namespace: kube-system}
  - {kind: User, name: cranekube, apiGroup: rbac.authorization.k8s.io} # a certificate's CN
