{{- if .Values.rbac.jobNamespaces }}
{{- range $namespace := append .Values.rbac.jobNamespaces .Release.Namespace | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodereload-jobs
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "nodereload.labels" $ | nindent 4 }}
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, patch, delete]
  # For dry runs. The admission policy allows no other.
  - apiGroups: ['']
    resources: [pods]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodereload-jobs
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "nodereload.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nodereload-jobs}
subjects:
  - {kind: ServiceAccount, name: nodereload, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
{{- end }}
