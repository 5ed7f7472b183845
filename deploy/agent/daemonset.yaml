# An agent on every node, measuring the node. First:
#   kubectl create secret generic headroom-agent --from-file=token=FILE
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: headroom-agent
spec:
  selector:
    matchLabels: { app: headroom-agent }
  template:
    metadata:
      labels: { app: headroom-agent }
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
      containers:
        - name: agent
          image: headroom # Your own image, with the package installed.
          command: [headroom, agent]
          args:
            ['--url=https://headroom.example.com', '--server=$(NODE)', '--token-file=/secret/token', '--buffer=/buffer']
          env:
            - { name: NODE, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
          resources:
            requests: { cpu: 10m, memory: 80Mi }
            limits: { memory: 200Mi }
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: secret, mountPath: /secret, readOnly: true }
            - { name: buffer, mountPath: /buffer }
      volumes:
        - { name: secret, secret: { secretName: headroom-agent } }
        - { name: buffer, emptyDir: { sizeLimit: 300M } }
