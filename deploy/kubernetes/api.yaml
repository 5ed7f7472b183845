# Takes telemetry, and serves the API and the console.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: headroom-api
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: headroom, app.kubernetes.io/component: api }
  template:
    metadata:
      labels: { app.kubernetes.io/name: headroom, app.kubernetes.io/component: api }
    spec:
      containers:
        - name: headroom
          args: [up, /site, --role, api, --host, 0.0.0.0, --public-url, $(PUBLIC_URL)]
          resources:
            requests: { cpu: 500m, memory: 1Gi }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: headroom-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: headroom, app.kubernetes.io/component: api }
---
apiVersion: v1
kind: Service
metadata:
  name: headroom
spec:
  selector: { app.kubernetes.io/name: headroom, app.kubernetes.io/component: api }
  ports:
    - { name: http, port: 7700, targetPort: http }
