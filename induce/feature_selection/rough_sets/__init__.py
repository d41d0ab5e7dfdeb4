"""Rough sets (Pawlak 1982). A block is an equivalence class of the indiscernibility relation."""
