"""One module per authors' tracker: how to call their code. These run in the child process."""
