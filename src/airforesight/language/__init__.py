"""Text processing: tokenizers, and the clauses, direction and noun phrases of an instruction."""
