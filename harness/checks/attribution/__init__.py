"""Whether an answer tells the truth about where its facts came from.

Two sides are read. `record` (with `calls` and `results`) reads what the transcript shows. `answer`
cuts the reply into sentences, in which `deeds` finds "I searched" and `appeals` finds "the page
says". `backing` and `sourcing` hold those two kinds of claim against the record. `mentions` does so
for a source that is only named, `citations` for addresses and markers, and `figures` for numbers.
`checks` turns the outcomes into findings. The words are data, in `en.toml`.
"""
