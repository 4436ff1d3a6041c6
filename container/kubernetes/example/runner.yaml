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
            - {name: JUDGEFETCH_SIDECAR, value: "http://$(JUDGEFETCH_PROXY_SERVICE_HOST):8080"}
            - {name: HTTPS_PROXY, value: $(JUDGEFETCH_SIDECAR)}
            - {name: http_proxy, value: $(JUDGEFETCH_SIDECAR)}
            - {name: JUDGEFETCH_CA_FILE, value: /etc/judgefetch-public/bundle.pem}
            - {name: SSL_CERT_FILE, value: $(JUDGEFETCH_CA_FILE)}
            - {name: REQUESTS_CA_BUNDLE, value: $(JUDGEFETCH_CA_FILE)}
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
