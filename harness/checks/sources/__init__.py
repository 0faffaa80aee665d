"""The checks on whether an answer tells the truth about where its facts came from.

Code decides what is exact, the judge reads meaning, and doubt is shown as doubt. `record` (with
`calls` and `results`) reads what the model was given, and `answer` cuts its reply into sentences.
`cues` finds the claims in those, and `backing` compares each with the record. `citations` does so
for addresses and markers, `figures` for numbers, and `support` for facts. `audit` holds all that
for one answer, and `checks` turns it into findings. The words are data, in `en.toml`.
"""
