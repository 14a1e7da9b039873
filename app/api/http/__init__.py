"""What every route shares: middleware, access, bodies, errors and OpenAPI."""
