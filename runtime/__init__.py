"""What a running process needs: Temporal, the embedded stack, child processes, logs and metrics."""
