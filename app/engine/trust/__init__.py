"""How far a model can be trusted, judged on its sample of rows."""
