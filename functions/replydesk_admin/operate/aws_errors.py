"""Turns an error from AWS into a one-line message that tells the operator what to do."""

from collections.abc import Iterator
from contextlib import contextmanager

from botocore import exceptions as boto

from replydesk.domain.errors import UserError

OPERATOR = "a role that has the stack's OperatorPolicy"
ADMINISTRATOR = "an administrator's role"
_SIGN_IN = "Sign in to AWS again."
_HOW_TO_SIGN_IN = "Use `aws sso login` or `aws configure`, or set AWS_PROFILE."
_BAD_CREDENTIALS = {
    "ExpiredToken",
    "ExpiredTokenException",
    "InvalidAccessKeyId",
    "InvalidClientTokenId",
    "InvalidSignatureException",
    "InvalidToken",
    "SignatureDoesNotMatch",
    "UnrecognizedClientException",
}
_NO_CREDENTIALS = (
    boto.NoCredentialsError,
    boto.PartialCredentialsError,
    boto.CredentialRetrievalError,
    boto.SSOError,
    boto.TokenRetrievalError,
)


def error_code(error: boto.ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


@contextmanager
def explaining_aws_errors(role: str = OPERATOR) -> Iterator[None]:
    """Within this block, raise any botocore error as a `UserError` that gives its cause and a remedy.

    `role` is what to advise when AWS denies a call.
    """
    try:
        yield
    except boto.ClientError as error:
        raise _client_error(error, role) from error
    except boto.NoRegionError as error:
        raise UserError("No AWS region is set. Set AWS_DEFAULT_REGION to the stack's region.") from error
    except _NO_CREDENTIALS as error:
        raise UserError(f"No usable AWS credentials ({_one_line(error)}). {_SIGN_IN}", hint=_HOW_TO_SIGN_IN) from error
    except (boto.ConnectionError, boto.HTTPClientError) as error:
        raise UserError(f"Cannot reach AWS: {_one_line(error)}. Check the network and the region.") from error
    except boto.BotoCoreError as error:
        raise UserError(f"{_one_line(error)}. Check AWS_PROFILE and your AWS configuration.") from error


def _client_error(error: boto.ClientError, role: str) -> UserError:
    message = _one_line(error.response.get("Error", {}).get("Message") or error_code(error))
    if error_code(error) in _BAD_CREDENTIALS:
        return UserError(
            f"AWS does not accept your credentials ({error_code(error)}). {_SIGN_IN}", hint=_HOW_TO_SIGN_IN
        )
    if error_code(error).startswith(("AccessDenied", "AuthorizationError")) or error_code(error) == "403":
        return UserError(f"AWS denied {error.operation_name}: {message}. Use {role}.")
    return UserError(
        f"AWS refused {error.operation_name} ({error_code(error)}): {message}. Try again.",
        hint="If it goes on, run `replydesk doctor`.",
    )


def _one_line(message: object) -> str:
    return " ".join(str(message).split()).rstrip(".")
