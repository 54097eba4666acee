{{- with .Values.notifications }}
{{- $receivers := list }}
{{- $names := list }}
{{- range . }}
{{- if has .name $names }}{{ fail (printf "notifications: the name %s is used twice" .name) }}{{ end }}
{{- $names = append $names .name }}
{{- $receiver := pick . "name" "format" "events" "namespaces" }}
{{- $_ := set $receiver "urlFile" (printf "/etc/nodereload/notifications/%s.url" .name) }}
{{- if .signingKey }}
{{- if ne .format "cloudevents" }}{{ fail (printf "notifications: %s has a signingKey, which needs the format cloudevents" .name) }}{{ end }}
{{- $_ := set $receiver "signingKeyFile" (printf "/etc/nodereload/notifications/%s.key" .name) }}
{{- end }}
{{- $receivers = append $receivers $receiver }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: nodereload-notifications
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "nodereload.labels" $ | nindent 4 }}
data:
  receivers.yaml: |
    {{- toYaml $receivers | nindent 4 }}
{{- end }}
