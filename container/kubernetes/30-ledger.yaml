# The database is yours: docs/deploy.md makes the Secrets and the ConfigMap that lead to it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: ledger, namespace: judgefetch}
spec:
  podSelector:
    matchExpressions:
      - key: app.kubernetes.io/name
        operator: In
        values: [judgefetch-proxy, judgefetch-alerts, judgefetch-retention]
  policyTypes: [Egress]
  egress:
    - to:  # For a database outside the cluster, put its ipBlock here.
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: judgefetch-ledger}
      ports: [{protocol: TCP, port: 5432}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: alerts, namespace: judgefetch}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: judgefetch-alerts}
  policyTypes: [Egress]
  egress:
    - ports: [{protocol: TCP, port: 443}]  # The webhook. Narrow this to its addresses if you can.
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: judgefetch-alerts, namespace: judgefetch}
spec:
  schedule: "*/15 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0  # It exits 1 when it has alerts, and a retry would post them again.
      template:
        metadata:
          labels: {app.kubernetes.io/name: judgefetch-alerts}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: alerts
              image: localhost/judgefetch
              imagePullPolicy: IfNotPresent
              command: [judgefetch, alerts, --window, 20min, --webhook-env, ALERTS_WEBHOOK]
              envFrom:
                - secretRef: {name: judgefetch-ledger-reader}
                - secretRef: {name: judgefetch-alerts}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: policy, mountPath: /etc/judgefetch, readOnly: true}
                - {name: ledger-ca, mountPath: /etc/judgefetch-ledger, readOnly: true}
          volumes:
            - name: policy
              configMap: {name: judgefetch-policy}
            - name: ledger-ca
              configMap: {name: judgefetch-ledger-ca}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: judgefetch-retention, namespace: judgefetch}
spec:
  schedule: "17 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        metadata:
          labels: {app.kubernetes.io/name: judgefetch-retention}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: retention
              image: localhost/judgefetch
              imagePullPolicy: IfNotPresent
              command: [judgefetch, ledger, erase, --older-than, 30d]
              envFrom:
                - secretRef: {name: judgefetch-ledger-owner}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: policy, mountPath: /etc/judgefetch, readOnly: true}
                - {name: ledger-ca, mountPath: /etc/judgefetch-ledger, readOnly: true}
          volumes:
            - name: policy
              configMap: {name: judgefetch-policy}
            - name: ledger-ca
              configMap: {name: judgefetch-ledger-ca}
