"""Keeps tests, simulations and benchmarks away from any real account."""

import os


def stay_offline():
    os.environ.update(
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        ANONYMIZED_TELEMETRY="False",
        HF_HUB_DISABLE_TELEMETRY="1",
        LANGSMITH_TRACING="false",
        SAM_CLI_TELEMETRY="0",
    )
    keys = ("OPENAI_API_KEY", "REPLYDESK_JUDGE_API_KEY")
    for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL", *keys, "REPLYDESK_KB"):
        os.environ.pop(name, None)
