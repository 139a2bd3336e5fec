{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tlsSecret) -}}
{{- /* An upgrade with --reuse-values has no defaults for the values that are new. */ -}}
{{- $ca := .Values.ca | default dict -}}
{{- $oidc := .Values.oidc | default dict -}}
{{- $hasCa := or $ca.secret $ca.configMap -}}
{{- if and $ca.secret $ca.configMap }}{{ fail "set ca.secret or ca.configMap, not both" }}{{ end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "plumbline.name" . }}
  labels: {{- include "plumbline.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "plumbline.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "plumbline.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "plumbline.name" . }}
      automountServiceAccountToken: {{ .Values.serviceAccount.inCluster }}
      # A Service named plumbline would otherwise set PLUMBLINE_* variables of its own.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "plumbline.selector" . | nindent 14 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: plumbline
          image: "{{ required "set image.repository to where you pushed the image" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          args: {{ prepend .Values.flags "serve" | toJson }}
          envFrom:
            - secretRef:
                name: {{ required "set existingSecret to the Secret that holds the settings" .Values.existingSecret | quote }}
          {{- if or .Values.settings .Values.tlsSecret $hasCa .Values.publicUrl $oidc.issuer $oidc.clientId }}
          env:
            {{- with .Values.publicUrl }}
            - name: PLUMBLINE_PUBLIC_URL
              value: {{ . | quote }}
            {{- end }}
            {{- if or $oidc.issuer $oidc.clientId }}
            {{- $_ := required "set publicUrl, to which the provider sends people back" .Values.publicUrl }}
            - name: PLUMBLINE_OIDC_ISSUER
              value: {{ required "set oidc.issuer too" $oidc.issuer | quote }}
            - name: PLUMBLINE_OIDC_CLIENT_ID
              {{- if not (kindIs "string" $oidc.clientId) }}{{ fail "put oidc.clientId in quotes, or give it with --set-string" }}{{ end }}
              value: {{ required "set oidc.clientId too" $oidc.clientId | quote }}
            {{- with $oidc.scopes }}
            - name: PLUMBLINE_OIDC_SCOPES
              value: {{ join " " . | quote }}
            {{- end }}
            {{- end }}
            {{- range $name, $value := .Values.settings }}
            - name: {{ $name }}
              {{- /* `quote` alone would write a large number as 3.3554432e+07. */}}
              value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
            {{- end }}
            {{- if .Values.tlsSecret }}
            - name: PLUMBLINE_TLS_CERT_FILE
              value: /etc/plumbline/tls/tls.crt
            - name: PLUMBLINE_TLS_KEY_FILE
              value: /etc/plumbline/tls/tls.key
            {{- end }}
            {{- if and $hasCa (not (hasKey (.Values.settings | default dict) "NODE_EXTRA_CA_CERTS")) }}
            - name: NODE_EXTRA_CA_CERTS
              value: /etc/plumbline/ca/ca.crt
            {{- end }}
          {{- end }}
          ports:
            - { name: http, containerPort: 8080 }
            - { name: grpc, containerPort: 50051 }
            - { name: metrics, containerPort: 9464 }
          # Migrations run before the port opens.
          startupProbe:
            httpGet: { path: /healthz, port: http, scheme: {{ $scheme }} }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http, scheme: {{ $scheme }} }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http, scheme: {{ $scheme }} }
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- if or .Values.tlsSecret $hasCa .Values.extraVolumeMounts }}
          volumeMounts:
            {{- if .Values.tlsSecret }}
            - { name: tls, mountPath: /etc/plumbline/tls, readOnly: true }
            {{- end }}
            {{- if $hasCa }}
            - { name: plumbline-ca, mountPath: /etc/plumbline/ca, readOnly: true }
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
      {{- if or .Values.tlsSecret $hasCa .Values.extraVolumes }}
      volumes:
        {{- with .Values.tlsSecret }}
        - name: tls
          secret:
            secretName: {{ . | quote }}
        {{- end }}
        {{- if $hasCa }}
        - name: plumbline-ca
          {{- if $ca.secret }}
          secret:
            secretName: {{ $ca.secret | quote }}
          {{- else }}
          configMap:
            name: {{ $ca.configMap | quote }}
          {{- end }}
            items:
              - { key: {{ $ca.key | default "ca.crt" | quote }}, path: ca.crt }
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
