"""What a repository tells Keeneye: settings, exemplars, instructions and its CI."""
