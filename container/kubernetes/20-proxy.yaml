apiVersion: v1
kind: Service
metadata: {name: judgefetch-proxy, namespace: judgefetch}
spec:
  selector: {app.kubernetes.io/name: judgefetch-proxy}
  ports: [{name: proxy, port: 8080, targetPort: proxy}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: judgefetch-proxy, namespace: judgefetch}
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: judgefetch-proxy}
  template:
    metadata:
      labels: {app.kubernetes.io/name: judgefetch-proxy}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 40  # preStop, then proxy.drain_s, then time to record.
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: proxy
          image: localhost/judgefetch  # Name the copy in your own registry.
          imagePullPolicy: IfNotPresent
          command: [judgefetch, proxy, --listen, "0.0.0.0:8080", --ca-dir, /etc/judgefetch-ca]
          envFrom:
            - secretRef: {name: judgefetch-ledger-writer}
            - secretRef: {name: judgefetch-model-keys}  # What each route's key_env names.
          ports: [{name: proxy, containerPort: 8080}]
          readinessProbe:
            httpGet: {path: /healthz, port: proxy}
          # The Service goes on sending new connections for a few seconds after a pod is told to stop.
          lifecycle:
            preStop:
              exec: {command: [sleep, "10"]}
          livenessProbe:  # A proxy that is full still answers this.
            httpGet: {path: /healthz, port: proxy}
            initialDelaySeconds: 30
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: policy, mountPath: /etc/judgefetch, readOnly: true}
            - {name: ca, mountPath: /etc/judgefetch-ca, readOnly: true}
            - {name: ledger-ca, mountPath: /etc/judgefetch-ledger, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: policy
          configMap: {name: judgefetch-policy}
        - name: ca  # One CA for every replica: docs/deploy.md makes this Secret.
          secret: {secretName: judgefetch-ca, defaultMode: 288}  # 0440
        - name: ledger-ca
          configMap: {name: judgefetch-ledger-ca}
        - name: tmp
          emptyDir: {medium: Memory}
