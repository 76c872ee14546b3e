"""A Report as text for people and as SARIF for tools."""
