"""Hosted and local models that are asked: each decision is one request and its response."""
