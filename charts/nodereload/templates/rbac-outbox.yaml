# For the ConfigMap of undelivered notifications. It exists without receivers too, since extraArgs can name some.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodereload-outbox
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nodereload.labels" . | nindent 4 }}
rules:
  # RBAC cannot limit create to a name.
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [create]
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [nodereload-outbox]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodereload-outbox
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "nodereload.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodereload-outbox}
subjects:
  - {kind: ServiceAccount, name: nodereload, namespace: {{ .Release.Namespace | quote }}}
