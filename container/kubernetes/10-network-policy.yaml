apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: default-deny, namespace: judgefetch}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# The runner gets no DNS, because a lookup can carry data to whoever runs the name's server.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: runner, namespace: judgefetch}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: judgefetch-runner}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: judgefetch-proxy}
      ports: [{protocol: TCP, port: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: proxy, namespace: judgefetch}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: judgefetch-proxy}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: judgefetch-runner}
      ports: [{protocol: TCP, port: 8080}]
  egress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except:
              - 0.0.0.0/8
              - 10.0.0.0/8
              - 100.64.0.0/10
              - 127.0.0.0/8
              - 168.63.129.16/32
              - 169.254.0.0/16
              - 172.16.0.0/12
              - 192.0.0.0/24
              - 192.168.0.0/16
              - 198.18.0.0/15
              - 224.0.0.0/3
      ports: [{protocol: TCP, port: 443}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: dns, namespace: judgefetch}
spec:
  podSelector:
    matchExpressions:
      - key: app.kubernetes.io/name
        operator: In
        values: [judgefetch-proxy, judgefetch-alerts, judgefetch-retention]
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
          podSelector:
            matchExpressions:
              - {key: k8s-app, operator: In, values: [kube-dns, node-local-dns]}
        - ipBlock: {cidr: 169.254.20.10/32}  # NodeLocal DNSCache
        - ipBlock: {cidr: 169.254.169.254/32}  # Cloud DNS for GKE. Its metadata ports stay closed.
      ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
