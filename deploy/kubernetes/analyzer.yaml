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
            matchLabels: { app.kubernetes.io/name: headroom, app.kubernetes.io/component: analyzer }
      containers:
        - name: headroom
          image: headroom
          args: [up, /site, --role, analyzer, --host, 0.0.0.0, --public-url, $(PUBLIC_URL)]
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
            requests: { cpu: '1', memory: 2Gi }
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
  name: headroom-analyzer
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: headroom, app.kubernetes.io/component: analyzer }
