"""Checks of what users pass in. The code behind them trusts its arguments."""
