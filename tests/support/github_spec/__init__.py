"""GitHub's published descriptions of its REST API, GraphQL API and webhooks, as validators."""
