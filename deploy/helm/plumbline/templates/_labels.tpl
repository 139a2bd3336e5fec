{{- define "plumbline.name" -}}
{{- ternary .Release.Name (printf "%s-plumbline" .Release.Name) (contains "plumbline" .Release.Name) | trunc 55 | trimSuffix "-" -}}
{{- end }}

{{- define "plumbline.selector" -}}
app.kubernetes.io/name: plumbline
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "plumbline.labels" -}}
{{ include "plumbline.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
