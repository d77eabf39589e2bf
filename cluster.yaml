# A Ray cluster on AWS. First create deploy/aws-stack.yaml and put its security group below: see docs/cluster.md.
# Every key is written out, since Ray's defaults are a nightly wheel, open ports and full EC2 and S3 access.
cluster_name: kilohertz
max_workers: 68
upscaling_speed: 10
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false  # ray down then leaves no disks to pay for

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}  # it runs the driver, and no tasks
    node_config:
      <<: &every_node
        ImageId: resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-22.04/latest/ami-id
        SecurityGroupIds: [sg-REPLACE]  # without one, Ray opens SSH to the world
        IamInstanceProfile: {Name: kilohertz-worker}
        MetadataOptions: {HttpTokens: required}
        BlockDeviceMappings:
          - DeviceName: /dev/sda1
            Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}
      InstanceType: m6i.xlarge
      IamInstanceProfile: {Name: kilohertz-head}
  cpu:
    min_workers: 0
    max_workers: 64
    resources: {CPU: 16}
    node_config:
      <<: *every_node
      InstanceType: c6a.4xlarge
      InstanceMarketOptions: {MarketType: spot}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    node_config:
      <<: *every_node
      InstanceType: g5.2xlarge

file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token
  ~/kilohertz/pyproject.toml: pyproject.toml
  ~/kilohertz/constraints.txt: constraints.txt

# Nodes get the pinned dependencies. Each job brings kilohertz itself.
initialization_commands: []
setup_commands:
  - python3 -m pip install --user uv==0.14.0
  - test -d ~/venv || python3 -m uv venv --python 3.11 ~/venv
  - >-
    cd ~/kilohertz && python3 -m uv pip install --python ~/venv --constraint constraints.txt
    --requirement pyproject.toml --extra tensorflow 'tensorflow[and-cuda]'
  - >-
    grep -q RAY_AUTH_MODE ~/.bashrc ||
    echo 'export PATH="$HOME/venv/bin:$PATH" RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - >-
    ulimit -n 65536; RAY_AUTH_MODE=token ray start --head --port=6379 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats
worker_start_ray_commands:
  - ulimit -n 65536; RAY_AUTH_MODE=token ray start --address=$RAY_HEAD_IP:6379
