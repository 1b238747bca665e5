"""Adds and removes users in the console's Cognito user pool. Self sign-up is off, so users can only be invited."""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from replydesk.runtime.services import Services

# These leave out the characters that are easily misread: I, l, O, o, 0 and 1.
_ALPHABETS = ("ABCDEFGHJKLMNPQRSTUVWXYZ", "abcdefghijkmnpqrstuvwxyz", "23456789")


@dataclass(frozen=True)
class UserPool:
    client: Any
    pool_id: str

    @classmethod
    def of(cls, services: Services) -> Self | None:
        """Return the stack's user pool, or None if its console does not use Cognito."""
        pool_id = services.resources.user_pool
        return cls(services.connect("cognito-idp"), pool_id) if pool_id else None

    def invite(self, address: str) -> bool:
        """Have Cognito mail the user a temporary password, and return whether it did.

        A user who was already invited gets a new invitation, unless they have since chosen their own password.
        """
        user = {"UserPoolId": self.pool_id, "Username": address}
        invitation = user | {"TemporaryPassword": _temporary_password(), "DesiredDeliveryMediums": ["EMAIL"]}
        try:
            status = self.client.admin_get_user(**user)["UserStatus"]
        except self.client.exceptions.UserNotFoundException:
            # The address counts as verified, because only someone who reads that mailbox learns the password.
            attributes = [{"Name": "email", "Value": address}, {"Name": "email_verified", "Value": "true"}]
            self.client.admin_create_user(**invitation, UserAttributes=attributes)
            return True
        if status != "FORCE_CHANGE_PASSWORD":
            return False
        self.client.admin_create_user(**invitation, MessageAction="RESEND")
        return True

    def remove(self, address: str) -> bool:
        """Delete the user, and return whether they were in the pool."""
        with suppress(self.client.exceptions.UserNotFoundException):
            self.client.admin_delete_user(UserPoolId=self.pool_id, Username=address)
            return True
        return False


def _temporary_password() -> str:
    """Generate a password that is safe in HTML mail.

    Cognito's own passwords can contain `<` or `&`, which it puts into the invitation unescaped. Ours has upper case,
    lower case, digits and a symbol, in case the pool's policy is changed to require them.
    """
    return "-".join("".join(secrets.choice(alphabet) for _ in range(7)) for alphabet in _ALPHABETS)
