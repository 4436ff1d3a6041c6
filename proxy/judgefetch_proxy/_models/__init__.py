"""Model routes: the proxy reads a request to a model, adds the key, and streams the reply."""
