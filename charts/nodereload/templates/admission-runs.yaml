{{- if .Values.admissionPolicy.enabled }}
# The controller acts with its own rights, so whoever writes a run must hold those that the run will use.
# Kept on uninstall, like the CRD: the next controller would carry out a run that was created unchecked meanwhile.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: nodereload-runs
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
        resources: [nodereloads, nodereloads/status]
  variables:
    - name: writesStatus
      expression: has(request.subResource)
    - name: spec
      expression: dyn(object.spec)
    - name: oldSpec
      expression: 'oldObject == null ? dyn({}) : dyn(oldObject.spec)'
    - name: approved
      expression: variables.spec.?approvedStages.orValue([])
    - name: oldApproved
      expression: variables.oldSpec.?approvedStages.orValue([])
    - name: approves
      expression: variables.approved.exists(stage, !(stage in variables.oldApproved))
    - name: onlyApproves
      expression: >-
        variables.approves &&
        variables.oldApproved.all(stage, stage in variables.approved) &&
        variables.oldSpec.all(field, field in variables.spec) &&
        variables.spec.all(field, field == 'approvedStages' ||
          (field in variables.oldSpec && variables.spec[field] == variables.oldSpec[field]))
    - name: metadata
      expression: dyn(object.metadata)
    - name: oldMetadata
      expression: 'oldObject == null ? dyn({}) : dyn(oldObject.metadata)'
    # Without that mark, a copy of a run does all its work again.
    - name: removesPlannedMark
      expression: >-
        variables.oldMetadata.?annotations[?'nodereload.io/planned'].orValue('') != '' &&
        variables.metadata.?annotations[?'nodereload.io/planned'].orValue('') == ''
    # Most metadata is free, so garbage collection and namespace deletion need no right.
    - name: directsWork
      expression: >-
        !variables.writesStatus &&
        (variables.removesPlannedMark || ((oldObject == null || object.spec != oldObject.spec) && !variables.onlyApproves))
    - name: hasPodTemplate
      expression: {{ include "nodereload.hasPodTemplate" . | quote }}
    - name: secret
      expression: string(variables.spec.?instaclustr.?credentialsSecret.orValue('instaclustr-credentials'))
    - name: changesScheduleLabel
      expression: >-
        variables.metadata.?labels[?'nodereload.io/schedule'] != variables.oldMetadata.?labels[?'nodereload.io/schedule']
    - name: schedules
      expression: {{ include "nodereload.scheduleOwners" "object" | quote }}
    - name: oldSchedules
      expression: {{ include "nodereload.scheduleOwners" "oldObject" | quote }}
    # It takes the owner off a run whose schedule is deleted with --cascade=orphan.
    - name: byGarbageCollector
      expression: >-
        request.userInfo.username in
          ['system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager']
    - name: changesOwners
      expression: {{ include "nodereload.changesOwners" . | quote }}
    - name: requestedBy
      expression: variables.metadata.?annotations[?'nodereload.io/requested-by']
  # One authorizer check to an expression: each takes over a third of an expression's cost limit.
  validations:
    - expression: "!variables.writesStatus || authorizer.group('').resource('nodes').check('reload').allowed()"
      reason: Forbidden
      message: writing the status of a run needs the verb reload on nodes; leave it to the controller
    # Names the exceptions, so that an action added later starts out guarded.
    - expression: >-
        !variables.directsWork || variables.spec.action in ['RestartPod', 'Instaclustr'] ||
        authorizer.group('').resource('nodes').check('reload').allowed()
      reason: Forbidden
      messageExpression: >-
        'action ' + string(variables.spec.action) + ' needs the verb reload on nodes, ' +
        'which a ClusterRoleBinding to nodereload-node-operator grants'
    - expression: >-
        !variables.directsWork || !variables.hasPodTemplate ||
        authorizer.group('batch').resource('jobs').namespace(request.namespace).check('create').allowed()
      reason: Forbidden
      messageExpression: "'a podTemplate needs the verb create on jobs in namespace ' + request.namespace"
    - expression: >-
        !variables.directsWork || variables.spec.action != 'RestartPod' ||
        authorizer.group('').resource('pods').namespace(request.namespace).check('delete').allowed()
      reason: Forbidden
      messageExpression: "'action RestartPod needs the verb delete on pods in namespace ' + request.namespace"
    - expression: >-
        !variables.directsWork || variables.spec.action != 'Instaclustr' ||
        authorizer.group('').resource('secrets').namespace(request.namespace).name(variables.secret)
          .check('get').allowed()
      reason: Forbidden
      messageExpression: >-
        'action Instaclustr needs the verb get on the Secret ' + variables.secret + ' in namespace ' + request.namespace
    - expression: >-
        !variables.approves ||
        authorizer.group('nodereload.io').resource('nodereloads').namespace(request.namespace)
          .name(object.metadata.name).check('approve').allowed()
      reason: Forbidden
      messageExpression: >-
        'adding to approvedStages needs the verb approve on nodereloads in namespace ' + request.namespace +
        ', which a binding to nodereload-approver grants'
    {{- if .Values.admissionPolicy.restrictQueries }}
    # Whether a query blocks is an answer, and enough answers spell out any label or value.
    - expression: >-
        size(variables.spec.?gates.?blockingQueries.orValue([])) == 0 ||
        variables.spec.gates.blockingQueries == variables.oldSpec.?gates.?blockingQueries.orValue([]) ||
        authorizer.group('').resource('nodes').check('reload').allowed()
      reason: Forbidden
      message: setting or changing gates.blockingQueries needs the verb reload on nodes in this cluster
    {{- end }}
    # A run that seems to be a schedule's can block it, and one that no longer seems so stops blocking it.
    - expression: >-
        (!variables.changesScheduleLabel && (variables.schedules == variables.oldSchedules || variables.byGarbageCollector)) ||
        authorizer.group('').resource('nodes').check('reload').allowed()
      reason: Forbidden
      message: >-
        setting or changing the label nodereload.io/schedule of a run, or the schedule that owns it,
        needs the verb reload on nodes; leave both as they are
    - expression: >-
        !variables.changesOwners ||
        authorizer.group('nodereload.io').resource('nodereloads').namespace(request.namespace)
          .name(object.metadata.name).check('delete').allowed()
      reason: Forbidden
      messageExpression: >-
        'changing the ownerReferences of a run needs the verb delete on nodereloads in namespace ' + request.namespace
    - expression: >-
        oldObject != null || variables.requestedBy.orValue(request.userInfo.username) == request.userInfo.username
      reason: Forbidden
      messageExpression: >-
        'the annotation nodereload.io/requested-by must be your own name, ' + request.userInfo.username +
        '; correct it, or leave it out'
    - expression: >-
        oldObject == null || variables.requestedBy == variables.oldMetadata.?annotations[?'nodereload.io/requested-by']
      reason: Forbidden
      message: the annotation nodereload.io/requested-by is fixed once the run is created; leave it as it is
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: nodereload-runs
  labels:
    {{- include "nodereload.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  policyName: nodereload-runs
  validationActions: [Deny]
{{- end }}
