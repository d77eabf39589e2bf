"""cluster.yaml against Ray's schema, and against moto, which proves the head's provisioning and no more."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from kilohertz.config.documents import read_document, to_yaml
from servers import aws_client, moto_server
from support import BIN, ROOT

CHECK = """
import sys, yaml
from ray.autoscaler._private.util import prepare_config, validate_config
from kilohertz.cluster.nodes import launcher_groups
config = prepare_config(yaml.safe_load(open(sys.argv[1])))
validate_config(config)
yaml.safe_dump(config, open("ray_bootstrap_config.yaml", "w"))
print([(group.nodes, group.cpus, group.gpus) for group in launcher_groups()])
"""


def test_ray_accepts_it_adds_none_of_its_defaults_and_a_job_can_read_its_workers(tmp_path):
    environment = os.environ | {"HOME": str(tmp_path), "AWS_EC2_METADATA_DISABLED": "true"}
    printed = subprocess.check_output(
        [sys.executable, "-c", CHECK, ROOT / "cluster.yaml"], cwd=tmp_path, env=environment, text=True
    )
    assert printed.splitlines()[-1] == "[(64, 16.0, 0.0), (4, 8.0, 1.0)]"
    completed = (tmp_path / "ray_bootstrap_config.yaml").read_text()
    assert "0.0.0.0" not in completed and "ray-wheels" not in completed and "ray stop" not in completed


@pytest.mark.slow
def test_ray_up_starts_a_guarded_head_and_ray_down_ends_it(tmp_path):
    for name in ("pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    for name in ("ssh", "rsync"):
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@" >>{tmp_path}/commands\n')
        (tmp_path / name).chmod(0o755)
    with moto_server() as aws:
        ec2, iam, stacks = (aws_client(name, aws) for name in ("ec2", "iam", "cloudformation"))
        given = {"Bucket": "results", "SshRange": "192.0.2.0/24"}
        stacks.create_stack(
            StackName="kilohertz",
            TemplateBody=(ROOT / "deploy/aws-stack.yaml").read_text(),
            Parameters=[{"ParameterKey": key, "ParameterValue": value} for key, value in given.items()],
            Capabilities=["CAPABILITY_NAMED_IAM"],
        )
        group = stacks.describe_stacks()["Stacks"][0]["Outputs"][0]["OutputValue"]
        config = read_document(ROOT / "cluster.yaml")
        for kind in config["available_node_types"].values():  # moto knows no Deep Learning image
            kind["node_config"]["ImageId"] = ec2.describe_images()["Images"][0]["ImageId"]
        (tmp_path / "cluster.yaml").write_text(to_yaml(config).replace("sg-REPLACE", group))
        environment = aws | {"HOME": str(tmp_path), "PATH": f"{tmp_path}:/usr/bin:/bin"}

        def ray(*arguments):
            subprocess.run([BIN / "ray", *arguments], cwd=tmp_path, env=environment, check=True, timeout=300)

        def instances():
            return [each for own in ec2.describe_instances()["Reservations"] for each in own["Instances"]]

        ray("get-auth-token", "--generate")
        ray("up", "cluster.yaml", "--yes", "--no-config-cache", "--disable-usage-stats")
        (head,) = instances()
        assert head["IamInstanceProfile"]["Arn"].endswith("/kilohertz-head")
        assert [each["GroupId"] for each in head["SecurityGroups"]] == [group]
        rules = ec2.describe_security_groups(GroupIds=[group])["SecurityGroups"][0]["IpPermissions"]
        ranges = [(rule["FromPort"], each["CidrIp"]) for rule in rules for each in rule["IpRanges"]]
        assert ranges == [(22, "192.0.2.0/24")]
        assert len(iam.list_roles()["Roles"]) == 2  # Ray has added none of its own
        (policy,) = iam.list_policies(Scope="Local")["Policies"]
        version = iam.get_policy_version(PolicyArn=policy["Arn"], VersionId=policy["DefaultVersionId"])
        assert json.dumps(version["PolicyVersion"]["Document"]).count("arn:aws:s3:::results") == 2
        commands = (tmp_path / "commands").read_text()
        assert "RAY_AUTH_MODE=token ray start --head" in commands and ".ray/auth_token" in commands
        ray("down", "cluster.yaml", "--yes")
        assert [each["State"]["Name"] for each in instances()] == ["terminated"]
