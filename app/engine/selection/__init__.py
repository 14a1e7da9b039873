"""From a request to a chosen estimator: planning, splitting, search and scoring."""
