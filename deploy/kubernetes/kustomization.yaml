# PostgreSQL, NATS and Temporal are not here. docs/cluster.md lists the secret and the config map that these need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [api.yaml, analyzer.yaml, worker.yaml]
patches:
  - { path: node.yaml, target: { kind: Deployment } }
images:
  - { name: headroom, newName: headroom, newTag: latest } # Where you pushed the image built from deploy/Dockerfile.
