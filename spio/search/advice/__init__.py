"""What an LLM, or a person, adds to the search: plans, repairs, an order of work and a ranking."""
