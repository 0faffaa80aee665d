"""The messages of an exported chat, with the links and roles that Open WebUI may have lost."""

from typing import Any

from harness.records.json_values import get

Message = dict[str, Any]

_REPLY_KEYS = ("model", "done", "output")  # No user's message has these.


def linked_messages(chat: dict[str, Any]) -> list[Message]:
    """Each message, with an `id`, a `role`, `childrenIds` and a `parentId`, empty for a root."""
    # The flat list beside the tree shows only one branch, so it is the second choice.
    tree = get(get(chat, "history", dict), "messages", dict) or _as_tree(chat)
    messages = {key: _with_links(key, found) for key, found in tree.items() if _is_message(found)}
    for parent in messages.values():
        for child in filter(None, map(messages.get, parent["childrenIds"])):
            if child["parentId"] not in messages and child is not parent:
                child["parentId"] = parent["id"]
    for message in messages.values():
        if not message.get("role"):
            message["role"] = _likely_role(message, messages.get(message["parentId"], {}))
    return list(messages.values())


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and bool(value)


def _with_links(key: str, message: Message) -> Message:
    children = [child for child in get(message, "childrenIds", list) if isinstance(child, str)]
    return message | {"id": key, "parentId": get(message, "parentId", str), "childrenIds": children}


def _as_tree(chat: dict[str, Any]) -> dict[str, Message]:
    """The flat list of messages as a tree of one branch. A message with no id cannot be kept."""
    tree: dict[str, Message] = {}
    previous = ""
    for message in filter(_is_message, get(chat, "messages", list)):
        if key := get(message, "id", str):
            tree[key] = {"parentId": previous} | message
            previous = key
    return tree


def _likely_role(message: Message, parent: Message) -> str:
    if parent.get("role") == "user" or any(key in message for key in _REPLY_KEYS):
        return "assistant"
    return "user"
