"""Who is live and what each one needs: evidence, the one classifier, and sessions' ids."""
