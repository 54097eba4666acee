{{- if .Values.admissionPolicy.enabled }}
# The controller creates a schedule's runs with its own rights, so whoever writes a schedule must hold those too.
# Kept on uninstall, like the CRD. It is apart from the policy on runs so that a rollback of the chart keeps it as well.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodereload-schedules
  labels:
    {{- include "nodereload.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [nodereload.io]
        apiVersions: ['*']
        operations: [CREATE, UPDATE]
        resources: [nodereloadschedules, nodereloadschedules/status]
  variables:
    - name: writesSpec
      expression: '!has(request.subResource) && (oldObject == null || object.spec != oldObject.spec)'
    - name: changesOwners
      expression: {{ include "nodereload.changesOwners" . | quote }}
    - name: spec
      expression: dyn(object.spec.template.spec)
    - name: hasPodTemplate
      expression: {{ include "nodereload.hasPodTemplate" . | quote }}
  validations:
    - expression: >-
        !(variables.writesSpec || has(request.subResource)) ||
        authorizer.group('').resource('nodes').check('reload').allowed()
      reason: Forbidden
      message: >-
        writing the spec or status of a schedule needs the verb reload on nodes,
        which a ClusterRoleBinding to nodereload-node-operator grants
    - expression: >-
        !variables.writesSpec || !variables.hasPodTemplate ||
        authorizer.group('batch').resource('jobs').namespace(request.namespace).check('create').allowed()
      reason: Forbidden
      messageExpression: "'a podTemplate needs the verb create on jobs in namespace ' + request.namespace"
    - expression: >-
        !variables.changesOwners ||
        authorizer.group('nodereload.io').resource('nodereloadschedules').namespace(request.namespace)
          .name(object.metadata.name).check('delete').allowed()
      reason: Forbidden
      messageExpression: >-
        'changing the ownerReferences of a schedule needs the verb delete on nodereloadschedules in namespace ' +
        request.namespace
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nodereload-schedules
  labels:
    {{- include "nodereload.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: nodereload-schedules
  validationActions: [Deny]
{{- end }}
