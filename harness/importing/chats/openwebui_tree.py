"""A chat as Open WebUI stores it, with the links and roles that its messages may have lost."""

from typing import Any

from harness.records.json_records import Object, Record, Text, decode

_REPLY_KEYS = {"model", "done", "output"}  # No user's message has these.


class Message(Record, rename="camel"):
    """A question or a reply. `read_reply` reads the rest of a reply, if it is wanted."""

    id: Any = None
    parent_id: str = ""  # empty for a root
    children_ids: list[Any] = []
    role: Any = None
    content: Text = ""
    timestamp: Any = None
    files: Any = None
    model: str = ""
    selected_model_id: str = ""


class _History(Record):
    messages: Object = {}  # by id


class _Params(Record):
    system: str = ""


class StoredChat(Record):
    history: _History
    params: _Params
    system: str = ""
    messages: list[Any] = []  # a flat list, of one branch only


def linked_messages(chat: StoredChat) -> list[Message]:
    """Each message, with its id, its role and its parent."""
    tree = chat.history.messages or _as_tree(chat)
    messages = {key: decode(found, Message) for key, found in tree.items() if _is_message(found)}
    for key, parent in messages.items():
        parent.id = key
        parent.children_ids = [child for child in parent.children_ids if isinstance(child, str)]
        for child in filter(None, map(messages.get, parent.children_ids)):
            if child.parent_id not in messages and child is not parent:
                child.parent_id = key
    for message in messages.values():
        answers = messages.get(message.parent_id, Message()).role == "user"
        is_reply = answers or _REPLY_KEYS & message.given.keys()
        message.role = message.role or ("assistant" if is_reply else "user")
    return list(messages.values())


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and bool(value)


def _as_tree(chat: StoredChat) -> Object:
    """The flat list of messages as a tree of one branch. A message with no id cannot be kept."""
    tree = {}
    previous = ""
    for message in filter(_is_message, chat.messages):
        if key := decode(message.get("id") or "", str):
            tree[key] = {"parentId": previous} | message
            previous = key
    return tree
