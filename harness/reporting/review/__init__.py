"""The review queue: a widget in which a person marks the lines that are open.

`answers` chooses and orders what is shown, `screens` turns it into JSON, and `queue` answers the
browser's messages. The keys and the drawing are in `browser/`.
"""
