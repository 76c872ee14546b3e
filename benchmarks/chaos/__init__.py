"""Pull requests and votes go through real Keeneye processes while everything around them fails."""
