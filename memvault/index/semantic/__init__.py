"""The models and vectors that search by meaning."""
