"""The one implementation of explanations, which the runtime runs and the exports embed."""
