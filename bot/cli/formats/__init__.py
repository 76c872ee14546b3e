"""What the commands read and print: text for people, JSON and SARIF for tools."""
