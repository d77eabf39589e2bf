# A site says where and with what a job runs. Pass one with --site. Every key is optional.
output: kilohertz-output
cpus: null          # all
cpus_per_fit: null  # the cores are shared evenly
shard_rows: null    # about 32 MB a file
tracking_uri: null  # SQLite in the output folder
