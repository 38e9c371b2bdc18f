"""The photo page: a fitting room for both tasks, on localhost."""
