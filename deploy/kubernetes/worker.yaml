# Plans and acts. Give it the drivers' secrets, and for a Kubernetes pool a service account that may scale it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: headroom-worker
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: headroom, app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: headroom, app.kubernetes.io/component: worker }
    spec:
      containers:
        - name: headroom
          args: [up, /site, --role, worker, --host, 0.0.0.0, --public-url, $(PUBLIC_URL)]
          resources:
            requests: { cpu: 250m, memory: 1Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: headroom-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: headroom, app.kubernetes.io/component: worker }
