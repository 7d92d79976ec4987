"""What agents cost, as an estimate at list prices, and how near they are to their limits."""
