"""Refusing an account whose own chats, notes or memories the model under test could reach."""

from collections.abc import Sequence
from urllib.parse import quote

from harness.backends.connection import Connection, WebPage
from harness.backends.openwebui.profile import Profile, is_denied
from harness.backends.openwebui.saved_chat import ID_PREFIX, TITLE, Listed, messages_of
from harness.errors import InputError, ServerError, ServerFault, ServerRefusal
from harness.records.json_records import decode

_OR_ACCEPT = "To accept the risk instead, set `allow_personal_account = true` in harness.toml."
_DEDICATED = (
    "Use a dedicated account: add a user under Admin Panel, Users; allow it API keys; give it "
    "write access to the model; sign in as it, create a key under Settings, Account, and put "
    "that in HARNESS_API_KEY."
)
_WHERE_TO_DELETE = {
    "chats": "chats in the sidebar and under Archived Chats",
    "notes": "notes under Notes",
    "memories": "memories under Settings, Personalization",
}


async def refuse_personal(connection: Connection, profile: Profile, kinds: Sequence[str]) -> None:
    """Raise unless the account is known to hold none of these kinds of data. It only reads."""
    held = []
    for kind in kinds:
        try:
            if await _holds(connection, kind, profile.account_id):
                held.append(kind)
        except (ServerError, InputError) as error:
            why = error.said if isinstance(error, ServerRefusal) and error.said else error
            raise ServerRefusal(
                f"cannot tell whether this Open WebUI account holds {kind}, which the model under "
                f"test could reach ({str(why).rstrip('.')}). Try again, or let API keys use "
                f"/api/v1/{kind}. {_OR_ACCEPT}"
            ) from None
    if held:
        places = "; ".join(_WHERE_TO_DELETE[kind] for kind in held)
        raise ServerRefusal(
            f"this Open WebUI account holds {' and '.join(held)} of its own, which the model "
            f"under test could read or change. {_DEDICATED} If it is a dedicated account, an "
            f"earlier sample may have left them; delete them in Open WebUI ({places}). {_OR_ACCEPT}"
        )


async def _holds(connection: Connection, kind: str, account_id: str) -> bool:
    if kind == "chats":
        return await _holds_chats(connection)
    items = await _feature_items(connection, kind)
    # Notes that other people share are listed too, under their owner.
    owners = (decode(item.user, Listed).id for item in items)
    return any(not account_id or owner in ("", account_id) for owner in owners)


async def _holds_chats(connection: Connection) -> bool:
    """Whether it has a chat that is not a sample's, of a run in progress or of a killed one."""
    chats = await _items(connection, "/api/v1/chats/?include_pinned=true&include_folders=true")
    # A server with no such route takes "archived" for a chat's id.
    chats += await _items(connection, "/api/v1/chats/archived", 401, 404)
    for chat in chats:
        if chat.title != TITLE:
            return True
        chat_id = quote(chat.id, safe="")
        record = await connection.table(f"/api/v1/chats/{chat_id}", 401)
        if not record:  # Another run has deleted it since it was listed.
            continue
        messages = messages_of(record)
        if not messages or not all(name.startswith(ID_PREFIX) for name in messages):
            return True
    return False


async def _feature_items(connection: Connection, feature: str) -> list[Listed]:
    """The notes or memories. There are none to reach where the feature is off or not permitted."""
    try:
        # Memories that are switched off give 404, and notes that are not permitted give 401.
        return await _items(connection, f"/api/v1/{feature}/", 401, 404)
    except WebPage:  # Open WebUI serves its home page for a route that it does not have.
        return []
    except ServerError as error:
        # A key that is limited to other endpoints gets 403 too, and that does not stop the model.
        if error.status == 403 and (
            error.said.endswith("is disabled") or await is_denied(connection, "features", feature)
        ):
            return []
        raise


async def _items(connection: Connection, path: str, *absent: int) -> list[Listed]:
    """The list at a path, which is empty if the status is one of `absent`."""
    items = await connection.json("GET", path, tolerate=absent)
    if items is None and absent:
        return []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise ServerFault("the reply is not a list", passing=False)
    return decode(items, list[Listed])
