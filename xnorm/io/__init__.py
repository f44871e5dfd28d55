"""Reading, writing, fetching and simulating cohorts."""
