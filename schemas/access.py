"""Access keys: who may do what over HTTP."""

from datetime import datetime
from typing import Literal

from engross.schemas.base import Request, Result
from engross.schemas.contracts import Key
from engross.schemas.errors import Forbidden

Role = Literal["issuer", "author", "approver", "operator"]
Permission = Literal["view", "issue", "write", "release", "operate"]
"""`view` is templates, previews and figures. Only `issue` reaches contracts."""

GRANTS: dict[Role, tuple[Permission, ...]] = {
    "issuer": ("view", "issue"),
    "author": ("view", "write"),
    "approver": ("view", "release"),
    "operator": ("view", "issue", "write", "release", "operate"),
}


def roles_with(permission: Permission) -> list[Role]:
    return [role for role, granted in GRANTS.items() if permission in granted]


class KeyRequest(Request):
    role: Role
    holder: Key | None = None
    platform: bool = False


class AccessKey(Result):
    key_id: str
    school: str | None
    """None for a key of the platform's, which can act for every school."""
    role: Role
    holder: str
    """The actor of whatever is done with the key."""
    created_at: datetime
    revoked_at: datetime | None

    def may(self, permission: Permission) -> bool:
        return permission in GRANTS[self.role]

    def require(self, permission: Permission) -> None:
        if not self.may(permission):
            needed = " or ".join(roles_with(permission))
            raise Forbidden(f"This needs a key with the role {needed}. This key's role is {self.role}.")

    def require_school(self, school: str) -> None:
        """The answer is the same whether or not the other school exists."""
        if self.school not in (None, school):
            raise Forbidden(f"This key acts for the school {self.school} only.")


class NewKey(AccessKey):
    key: str
    """The secret itself. Only its digest is stored, so it cannot be shown again."""
