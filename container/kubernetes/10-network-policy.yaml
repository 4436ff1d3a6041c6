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
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
          podSelector:
            matchLabels: {k8s-app: kube-dns}
      ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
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
