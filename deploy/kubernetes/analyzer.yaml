# Analyses partitions. More replicas than partitions are spares.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: headroom-analyzer
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: headroom, app.kubernetes.io/component: analyzer }
  template:
    metadata:
      labels: { app.kubernetes.io/name: headroom, app.kubernetes.io/component: analyzer }
    spec:
      containers:
        - name: headroom
          args: [up, /site, --role, analyzer, --host, 0.0.0.0, --public-url, $(PUBLIC_URL)]
          resources:
            requests: { cpu: '1', memory: 2Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: headroom-analyzer
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: headroom, app.kubernetes.io/component: analyzer }
