"""What child processes are asked to do. Each module loads its libraries only when it is called."""
