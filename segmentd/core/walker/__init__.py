"""Random walks, and the solver behind them."""
