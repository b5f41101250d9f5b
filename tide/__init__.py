"""A reproducible companion to the TIDE and Smart Atlas papers."""

__version__ = "0.1.0"
