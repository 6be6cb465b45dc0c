"""OAuth 2.1 for MCP clients, on django-oauth-toolkit. A grant is an agent's key."""
