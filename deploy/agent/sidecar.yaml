# An agent beside the application in each pod, measuring its processes. First:
#   kubectl create secret generic headroom-agent --from-file=token=FILE
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      # The agent must see the application's processes.
      shareProcessNamespace: true
      securityContext: { runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000 }
      containers:
        - name: shop
          image: shop
          resources:
            limits: { cpu: 2, memory: 2Gi }
        - name: agent
          image: headroom # Your own image, with the package installed.
          command: [headroom, agent]
          args:
            - --url=https://headroom.example.com
            - --server=$(POD)
            - --token-file=/secret/token
            - --buffer=/buffer
            - --process=java
            - --cores=2
            - --metrics=http://127.0.0.1:8080/metrics
            - --transactions=http_requests_total
          env:
            - { name: POD, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
          resources:
            requests: { cpu: 10m, memory: 80Mi }
            limits: { memory: 200Mi }
          volumeMounts:
            - { name: secret, mountPath: /secret, readOnly: true }
            - { name: buffer, mountPath: /buffer }
      volumes:
        - { name: secret, secret: { secretName: headroom-agent } }
        - { name: buffer, emptyDir: { sizeLimit: 300M } }
