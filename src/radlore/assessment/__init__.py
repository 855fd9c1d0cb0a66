"""From scores and outcomes to the numbers of a report."""
