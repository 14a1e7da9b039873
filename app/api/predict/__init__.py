"""From a request to predict or score to the bytes of its answer."""
