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
      automountServiceAccountToken: false
      # A service named headroom would set variables that begin with HEADROOM_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: headroom, app.kubernetes.io/component: api }
      containers:
        - name: headroom
          image: headroom
          args: [up, /site, --role, api, --host, 0.0.0.0, --public-url, $(PUBLIC_URL)]
          envFrom:
            - secretRef: { name: headroom }
          ports:
            - { name: http, containerPort: 7700 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
          resources:
            requests: { cpu: 500m, memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: site, mountPath: /site, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: site, configMap: { name: headroom-site } }
        - { name: tmp, emptyDir: {} }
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
