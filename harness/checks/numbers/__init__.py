"""What `number()` rests on: the sentences of a worked answer, and the number that it ends with."""
