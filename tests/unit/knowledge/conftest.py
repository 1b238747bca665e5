import pytest

from replydesk_ops.keyless.downloads import JUDGE, has_judge


@pytest.fixture
def judge():
    if not has_judge():
        pytest.skip(f"{JUDGE.name} is optional, and could not be downloaded")
