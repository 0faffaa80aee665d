"""The checks on what a model says that today is, and the reader of dates behind them.

Nothing here is imported until a card names a date check. Each step builds on the one before:

- `calendar_names`, `marking`, `forms` and `spellings` find the dates in a text;
- `stance` and `offers` tell which of them their sentences offer as today, and how firmly;
- `zones` finds the time zones, and `placing` gives each to the date that it labels;
- `claims` decides which dates the text ends by holding;
- `provenance` holds those against the true day and against what `clocks` and the prompt gave;
- `credits` finds the sources that the answer names;
- `checks` turns all that into findings, which `subject` flags on a card about something else;
- `truth` words the true day for a worksheet.
"""
