# Create it after the Service: with no DNS, it takes the proxy's address from the Service's variable.
apiVersion: batch/v1
kind: Job
metadata: {name: judgefetch-runner, namespace: judgefetch}
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {app.kubernetes.io/name: judgefetch-runner}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: runner
          image: localhost/judgefetch
          imagePullPolicy: IfNotPresent
          command: [judgefetch, fetch, "https://example.org/"]
          env:
            - name: JUDGEFETCH_CALL_TOKEN  # docs/deploy.md opens the call and makes this Secret.
              valueFrom: {secretKeyRef: {name: judgefetch-call, key: token}}
            - name: JUDGEFETCH_INSTRUCTIONS
              valueFrom: {secretKeyRef: {name: judgefetch-call, key: instructions}}
            - {name: ANTHROPIC_API_KEY, value: held-by-the-judgefetch-proxy}
            - name: JUDGEFETCH_SIDECAR
              value: http://call:$(JUDGEFETCH_CALL_TOKEN)@$(JUDGEFETCH_PROXY_SERVICE_HOST):8080
            - {name: HTTPS_PROXY, value: $(JUDGEFETCH_SIDECAR)}
            - {name: HTTP_PROXY, value: $(JUDGEFETCH_SIDECAR)}
            - {name: https_proxy, value: $(JUDGEFETCH_SIDECAR)}
            - {name: http_proxy, value: $(JUDGEFETCH_SIDECAR)}
            - {name: JUDGEFETCH_CA_FILE, value: /etc/judgefetch-public/bundle.pem}
            - {name: SSL_CERT_FILE, value: $(JUDGEFETCH_CA_FILE)}
            - {name: REQUESTS_CA_BUNDLE, value: $(JUDGEFETCH_CA_FILE)}
            - {name: CURL_CA_BUNDLE, value: $(JUDGEFETCH_CA_FILE)}
            - {name: NODE_EXTRA_CA_CERTS, value: $(JUDGEFETCH_CA_FILE)}
            - {name: GIT_SSL_CAINFO, value: $(JUDGEFETCH_CA_FILE)}
            - {name: AWS_CA_BUNDLE, value: $(JUDGEFETCH_CA_FILE)}
            - {name: NODE_USE_ENV_PROXY, value: "1"}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: policy, mountPath: /etc/judgefetch, readOnly: true}
            - {name: public, mountPath: /etc/judgefetch-public, readOnly: true}
            - {name: ledger, mountPath: /var/lib/judgefetch}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: policy
          configMap: {name: judgefetch-policy}
        - name: public
          configMap: {name: judgefetch-public}
        - name: ledger
          emptyDir: {}
        - name: tmp
          emptyDir: {medium: Memory}
