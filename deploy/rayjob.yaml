# For KubeRay 1.6 or later. Replace the image (see deploy/Dockerfile) and the bucket.
# The service account must be allowed to use the bucket.
apiVersion: v1
kind: ConfigMap
metadata: {name: kilohertz-site}
data:
  site.yaml: |
    output: s3://REPLACE-BUCKET/kilohertz
    autoscaling: [{nodes: 16, cpus: 8}]  # as in workerGroupSpecs, which a job cannot read
---
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: kilohertz-train}
spec:
  entrypoint: kilohertz train postmerger/full --site /etc/kilohertz/site.yaml
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: 2.61.0
    enableInTreeAutoscaling: true
    authOptions: {mode: token}
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          serviceAccountName: kilohertz
          volumes: [{name: site, configMap: {name: kilohertz-site}}]
          containers:
            - name: head
              image: REPLACE-IMAGE
              volumeMounts: [{name: site, mountPath: /etc/kilohertz}]
              resources: {limits: {cpu: "4", memory: 16Gi}}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: kilohertz
            containers:
              - name: worker
                image: REPLACE-IMAGE
                resources: {limits: {cpu: "8", memory: 16Gi}}
