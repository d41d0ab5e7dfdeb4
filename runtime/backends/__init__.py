"""The IR as callables: `scalar` for one record, `array` for a batch."""
