"""Pictures of a model, drawn from what it keeps."""
