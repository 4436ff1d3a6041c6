apiVersion: v1
kind: Namespace
metadata:
  name: judgefetch
  labels:
    # Among other things no hostNetwork, which a NetworkPolicy does not bind.
    pod-security.kubernetes.io/enforce: restricted
