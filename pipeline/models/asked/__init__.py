"""Training-free models: each decision is one request and its response."""
