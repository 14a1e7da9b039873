"""What a fit minimises, and how its errors are reported."""
