# A site says where and with what a job runs. Pass one with --site. docs/reference.md lists the keys.
output: kilohertz-output
cpus: null          # all
tracking_uri: null  # SQLite in the output folder
