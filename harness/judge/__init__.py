"""A model as judge of the lines that no check decides.

`question` puts one line and one transcript into words. `reasoned` and `quick` are the two ways to
ask it and read the reply, and `quotes` finds a quote. `model` reaches the server, and `asking` puts
many questions to it. `pending` stores the verdicts in worksheets. `for_checks` answers the
questions that checks put, `agreement` compares the checks and the judge with a person, and
`archive` keeps the answers of those two.
"""
