"""Reading what was written elsewhere: exported chats, and a person's own worksheets."""
