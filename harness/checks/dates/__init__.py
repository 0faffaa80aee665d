"""The checks on what a model says that today is, and the date reader behind them.

Each step builds on the one before:

- `reader` finds the dates in a text, with `calendar_names`, `masking` and `forms`;
- `assertion` and `claims` tell which of them their sentences give as today, and how firmly;
- `zones` finds the time zones, and `zone_labels` gives each to its date;
- `reply` decides which dates still stand at the end of the text;
- `facts` compares those with the true day, and with what `clocks` and the prompt gave;
- `checks` turns all that into findings;
- `truth` words the true day for a worksheet.
"""
