"""Set-up in the browser: from no App to the install page."""
