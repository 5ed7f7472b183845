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
            matchLabels: { app.kubernetes.io/name: headroom, app.kubernetes.io/component: worker }
      containers:
        - name: headroom
          image: headroom
          args: [up, /site, --role, worker, --host, 0.0.0.0, --public-url, $(PUBLIC_URL)]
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
            requests: { cpu: 250m, memory: 1Gi }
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
  name: headroom-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: headroom, app.kubernetes.io/component: worker }
