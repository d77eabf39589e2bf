# For the cluster of cluster.yaml. docs/cluster.md has the commands.
output: s3://REPLACE-BUCKET/kilohertz
workers_per_fit: 1  # raise it to spread each fit of a paper's network over several GPUs
