"""Pure rules for URLs, addresses, citations and leaks. They open no file and no socket."""
