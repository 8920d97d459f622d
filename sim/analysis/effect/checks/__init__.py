"""What `estimate` refuses to answer, and what it answers with a caution."""
