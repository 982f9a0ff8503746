"""Other PDFs as pages of a contract. `preparing` reads one once, and all else uses what it `prepared`."""
