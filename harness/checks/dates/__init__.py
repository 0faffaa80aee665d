"""The checks on what a model says that today is, and the reader of dates behind them."""
